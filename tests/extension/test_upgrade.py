import shutil
import subprocess

import pytest

from pg_extension import installer
from pg_extension.installer import InstallError, install, install_script
from tests.extension.support import new_login, run
from tests.support.gateway import run_pgask
from tests.support.postgres import schema_dump, temporary_database

UPGRADE = """\\echo For ALTER EXTENSION. \\quit
ALTER TABLE ask.pinned ADD uses int NOT NULL DEFAULT 0;
CREATE OR REPLACE FUNCTION ask.version() RETURNS text LANGUAGE sql IMMUTABLE RETURN 'next';
"""


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Makes the package a later one, with this upgrade script."""

    def make(script):
        for file in installer.extension_files():
            shutil.copy(file, tmp_path)
        (tmp_path / f"pgask--{installer.VERSION}--next.sql").write_text(script)
        monkeypatch.setattr(installer, "FOLDER", tmp_path)
        monkeypatch.setattr(installer, "VERSION", "next")

    return make


def test_an_upgraded_schema_equals_a_fresh_one_and_keeps_its_rows(postgres, installed, release):
    run(installed, "SELECT ask.define('whale', 'big')")
    before = installer.VERSION
    release(UPGRADE)
    assert install(installed).upgraded_from == before
    assert run(installed, "SELECT term, ask.version() FROM ask.glossary") == [("whale", "next")]
    with temporary_database(postgres) as fresh:
        install(fresh)
        assert schema_dump(postgres, installed) == schema_dump(postgres, fresh)


def test_an_upgrade_that_fails_changes_nothing(postgres, installed, release):
    before = schema_dump(postgres, installed)
    release(f"{UPGRADE}SELECT 1 / 0;")
    with pytest.raises(InstallError, match="division by zero"):
        install(installed)
    assert schema_dump(postgres, installed) == before


@pytest.mark.parametrize("flags", [[], ["--no-triggers"]])
def test_the_printed_sql_does_what_install_does(postgres, database, flags):
    flags = [*flags, "--service-role", new_login(database).name]
    empty, script = (
        schema_dump(postgres, database),
        run_pgask("install", "--print-sql", "--database", database, *flags).stdout,
    )
    assert schema_dump(postgres, database) == empty
    assert ("CREATE EVENT TRIGGER" in script) == ("--no-triggers" not in flags)
    run_pgask("install", "--database", database, *flags)
    for text in (script, run_pgask("install", "--print-sql", *flags).stdout):
        with temporary_database(postgres) as other:
            psql = [postgres.bin_dir / "psql", "-X", "-v", "ON_ERROR_STOP=1", other]
            subprocess.run(psql, input=text.encode(), check=True, capture_output=True)
            assert schema_dump(postgres, other) == schema_dump(postgres, database)


def test_triggers_can_be_taken_out_and_put_back(installed):
    for wanted in (False, True):
        install(installed, triggers=wanted)
        assert run(installed, "SELECT count(*) FROM pg_event_trigger") == [(2 * wanted,)]


def test_a_roles_name_stays_text():
    assert "quote_ident('a''); DROP TABLE t; --')" in install_script(None, "a'); DROP TABLE t; --")
