"""The direct path: right rows with no model, or no answer at all."""

from pathlib import Path

import pytest
from psycopg import sql

from tests.support.cases import read_cases
from tests.support.gateway import error_of, notices_of, running_gateway


@pytest.mark.parametrize(("question", "expected"), read_cases(Path(__file__).with_name("direct.sql")))
def test_question(reader, question, expected):
    notices, statement = notices_of(reader), sql.SQL("ASK {}").format(question)
    if expected == "model":
        assert error_of(reader, statement).message_detail == "This question has no script."
        return
    rows, right = reader.execute(statement).fetchall(), reader.execute(expected).fetchall()
    assert notices[0].startswith("pgask (direct)")
    assert (rows if "ORDER BY" in notices[0] and "TIES" not in notices[0] else sorted(rows, key=right.index)) == right


@pytest.mark.parametrize("setting", ["direct = off", "hint = 'Count only novels'", "strategy = explore"])
def test_a_setting_or_a_hint_leaves_it_to_the_model(reader, setting):
    reader.execute(f"SET ask.{setting}")
    assert error_of(reader, "ASK 'How many books are there?'").message_detail == "This question has no script."


def test_it_answers_while_the_model_is_down_and_pins_relative_dates(library, model):
    class Down:
        url = model.url.replace("http:", "https:")  # Our own server, which speaks no TLS.

    with running_gateway(library.site, Down) as gateway, gateway.connect() as connection:
        text, *rest = connection.execute("ASK SQL 'How many loans last month?'").fetchone()
        assert "CURRENT_DATE" in text
        assert rest == ["direct", 0, 0]
        assert connection.execute("ASK SQL 'How many loans last month?'").fetchone()[:2] == (text, "pinned")
        assert error_of(connection, "ASK 'How many loans are not late?'").sqlstate == "58000"
