"""The benchmark's PostgreSQL cluster, which is kept in a work folder and can serve several runs at a time."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import psycopg
from psycopg import pq
from psycopg.rows import TupleRow

from pgask.embedded.postgres import SUPERUSER, EmbeddedPostgres
from pgask.embedded.process import LOOPBACK

SERVICE = "pgask_service"
_SETTINGS = {"fsync": "off", "max_connections": "600", "autovacuum": "off"}


@dataclass(frozen=True)
class Cluster:
    port: int
    password: str
    psql: str

    @property
    def service_password(self) -> str:
        return hashlib.sha256(self.password.encode()).hexdigest()[:24]

    def admin_url(self, database: str = "postgres") -> str:
        return f"postgresql://{SUPERUSER}:{self.password}@{LOOPBACK}:{self.port}/{database}"

    def service_url(self, database: str) -> str:
        return f"postgresql://{SERVICE}:{self.service_password}@{LOOPBACK}:{self.port}/{database}"

    def admin(self, database: str = "postgres") -> psycopg.Connection[TupleRow]:
        return psycopg.connect(self.admin_url(database), autocommit=True)


@contextmanager
def running_cluster(home: Path, work: Path) -> Iterator[Cluster]:
    """Use the cluster that another command is running in `work`, or else run it for the length of the block."""
    address = work / "cluster.json"
    if address.exists():
        cluster = Cluster(**json.loads(address.read_text()))
        if pq.PGconn.ping(cluster.admin_url().encode()) == pq.Ping.OK:
            yield cluster
            return
    with EmbeddedPostgres(home, work, settings=_SETTINGS) as postgres:
        cluster = Cluster(postgres.port, postgres.password, str(postgres.bin_dir / "psql"))
        address.touch(0o600)
        address.write_text(json.dumps(asdict(cluster)))
        try:
            yield cluster
        finally:
            address.unlink()
