from collections.abc import Iterator

import pytest

from pgask.embedded.postgres import EmbeddedPostgres
from tests.support.postgres import temporary_cluster, temporary_database


@pytest.fixture(scope="session")
def postgres() -> Iterator[EmbeddedPostgres]:
    """One cluster for the whole run. PGASK_TEST_POSTGRES picks its major version."""
    with temporary_cluster() as cluster:
        yield cluster


@pytest.fixture
def database(postgres: EmbeddedPostgres) -> Iterator[str]:
    """The superuser URL of an empty database."""
    with temporary_database(postgres) as url:
        yield url
