import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tests.support.gateway import PASSWORD, SCHEMA, Site, run_pgask
from tests.support.postgres import HOME, reachable_folder, schema_dump


@pytest.fixture
def home():
    with reachable_folder() as folder:
        (folder / "packages").symlink_to(HOME / "packages")
        yield folder


def test_a_read_only_login_can_ask_and_nothing_changes(postgres, database, model, home):
    site = Site(database, "", "")
    reader = site.new_role("reader")
    site.execute(SCHEMA.read_text().replace(":analyst", reader))
    site.execute(f"ALTER ROLE {reader} SET default_transaction_read_only = on")
    before, question = schema_dump(postgres, database), model.question("SELECT max(total) FROM orders")
    command = (
        "try",
        make_conninfo(**conninfo_to_dict(database) | {"user": reader, "password": None}),
        "--model-url",
        model.url,
        "--model",
        "m",
    )
    environment = {"PGASK_HOME": str(home), "PGPASSWORD": PASSWORD}

    done = run_pgask(*command, environment=environment, typed=f"ASK 'names of customers in oslo';\nASK '{question}';")
    assert ("three" in done.stdout, "100.00" in done.stdout, "city = 'Oslo'" in done.stderr) == (True,) * 3, done.stderr
    assert schema_dump(postgres, database) == before

    ddl = f"\\! {postgres.bin_dir}/psql -qX {database} -c 'ALTER TABLE orders ADD tip int DEFAULT 7'"
    done = run_pgask(*command, environment=environment, typed=f"ASK '{question}';\n{ddl}\nASK 'the highest tip';")
    assert ("(pinned)" in done.stderr, "max(tip)" in done.stderr) == (True, True), done.stderr


@pytest.mark.parametrize("url", ["postgres:/me:hunter2@host", None])
def test_a_login_that_fails_says_so_without_its_password(database, home, url):
    done = run_pgask("try", url or make_conninfo(database, password="hunter2"), "--home", home)
    assert (done.returncode > 0, "hunter2" in done.stderr, (home / "try").exists()) == (True, False, False)
