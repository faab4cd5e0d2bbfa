import pytest

from ask_engine.dialects import render
from ask_engine.errors import AskError


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("PostgreSQL", "select  a::int from t", "select  a::int from t"),
        ("mssql", 'SELECT "A" FROM s.t LIMIT 2', "SELECT TOP 2 [A] FROM s.t"),
        (
            "mysql",
            "SELECT pg_catalog.lower('pg_catalog.a')::pg_catalog.text",
            "SELECT CAST(LOWER('pg_catalog.a') AS CHAR)",
        ),
    ],
)
def test_a_query_is_written_for_another_engine(dialect, sql, expected):
    assert render(sql, dialect) == expected


@pytest.mark.parametrize(
    ("dialect", "sql", "sqlstate"), [("cobol", "SELECT 1", "22023"), ("mysql", "SELECT ARRAY[1]", "0A000")]
)
def test_what_cannot_be_written_is_an_error(dialect, sql, sqlstate):
    with pytest.raises(AskError) as caught:
        render(sql, dialect)
    assert caught.value.sqlstate == sqlstate
