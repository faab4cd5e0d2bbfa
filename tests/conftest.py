import signal
from collections.abc import Iterator

import hypothesis
import pytest

from pgask.embedded.postgres import EmbeddedPostgres
from tests.support import wire
from tests.support.container import container_cluster, docker_answers
from tests.support.gateway import running_gateway, temporary_site
from tests.support.model import ScriptedModel
from tests.support.postgres import temporary_cluster, temporary_database

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=300)
hypothesis.settings.load_profile("seeded")

# The programs that tests signal would inherit "ignore" from a background job or nohup. A handler is not inherited.
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def postgres(request) -> Iterator[EmbeddedPostgres]:
    """One cluster for the whole run. PGASK_TEST_POSTGRES picks its major version."""
    if docker_answers():
        with container_cluster() as cluster:
            yield cluster
    else:
        yield request.getfixturevalue("local_postgres")


@pytest.fixture(scope="session")
def local_postgres() -> Iterator[EmbeddedPostgres]:
    with temporary_cluster() as cluster:
        yield cluster


@pytest.fixture
def database(postgres: EmbeddedPostgres) -> Iterator[str]:
    """The superuser URL of an empty database."""
    with temporary_database(postgres) as url:
        yield url


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture(scope="session")
def site(postgres):
    """The shared database of tests/support/store.sql. A test that changes it makes tables of its own."""
    with temporary_site(postgres) as shared:
        yield shared


@pytest.fixture(scope="session")
def gateway(site, model):
    with running_gateway(site, model) as proxy:
        yield proxy


@pytest.fixture
def analyst(gateway):
    with gateway.connect() as connection:
        yield connection


@pytest.fixture
def client(gateway):
    with wire.connected(gateway.login()) as raw:
        yield raw


@pytest.fixture
def notes(site):
    """Empties table notes, and returns a function that lists what has been committed to it."""
    site.execute("DELETE FROM notes")
    return lambda: [body for (body,) in site.execute("SELECT body FROM notes ORDER BY body")]
