from pathlib import Path

import pytest

from ask_engine import guard
from ask_engine.errors import DraftError
from ask_engine.guard.allowed import FUNCTIONS
from ask_engine.visibility import readable_part
from schema_sync.catalog import Catalog, Column, Table, TableName
from tests.support.cases import read_cases

TABLES = {
    TableName("public", "orders"): "id customer_id total",
    TableName("public", "customers"): "id name card",
    TableName("public", "InvoiceItem"): "id netAmount order",
    TableName("public", "notes"): "body",
    TableName("public", "salaries"): "pay",
    TableName("hr", "staff"): "id",
}
USERS = frozenset({"wipe", "lower", "first", "margin", "substring"})
CATALOG = Catalog(
    {name: Table(0, name, "table", tuple(Column(c, "text") for c in TABLES[name].split())) for name in TABLES},
    dict.fromkeys(FUNCTIONS | {"pg_sleep", "pg_read_file", "version"}, frozenset({"pg_catalog"}))
    | dict.fromkeys(USERS, frozenset({"public"})),
    USERS,
    USERS | {"pg_sleep", "pg_read_file"},
    frozenset({"order", "current_role"}),
)
GRANTS = {name: None for name in TABLES if name.name != "salaries"} | {
    TableName("public", "customers"): frozenset({"id", "name"})
}
POLICY = guard.Policy(CATALOG, readable_part(CATALOG, GRANTS), ("public",), frozenset({"public.margin"}))


@pytest.mark.parametrize(("sql", "expected"), read_cases(*sorted(Path(__file__).parent.glob("cases/guard/*.sql"))))
def test_rule(sql, expected):
    try:
        checked = guard.check(sql, POLICY).sql
    except DraftError as error:
        assert error.sqlstate == expected, error
    else:
        assert checked == (sql if expected == "same" else expected)
        assert guard.check(checked, POLICY).sql == checked


@pytest.mark.parametrize("sql", ["SELECT " + "(" * 5000 + "1" + ")" * 5000, "SELECT 1" + " + 1" * 50_000, "", ";"])
def test_monstrous_and_empty_drafts_are_refused(sql):
    with pytest.raises(DraftError):
        guard.check(sql, POLICY)
