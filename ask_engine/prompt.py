"""The messages that ask for a draft. What is stable comes first and the question last: a shared prefix is free."""

from ask_engine.values import Message, Question

_INSTRUCTIONS = """\
You write PostgreSQL. Answer the question with one SELECT query and nothing else.
Use only the tables and columns below. Join every table whose columns you use. Add no condition that the question \
does not ask for, and drop none. Keep dates such as "this year" relative to CURRENT_DATE.
If the tables lack what is asked, answer CANNOT: and what is missing. If asked to change data, answer WRITE. \
Answer small talk with REPLY: and one sentence.

Tables:
"""
_DRAFT_LENGTH = 1500
_ERROR_LENGTH = 500


def first_prompt(listing: str, question: Question, hint: str) -> list[Message]:
    lines = [f"Hint: {hint}"] if hint else []
    if question.arguments:
        names = ", ".join(f"${number}" for number in range(1, question.arguments + 1))
        lines.append(f"Parameters: {names}. Write each into the query as it is, without quotes.")
    if question.shape:
        lines.append(f"Return exactly these columns: {', '.join(f'{c.name} {c.type}' for c in question.shape)}")
    lines.append(f"Question: {question.text}")
    return [Message("system", _INSTRUCTIONS + listing), Message("user", "\n".join(lines))]


def retry_prompt(first: list[Message], draft: str, error: str) -> list[Message]:
    """Only the last failure is shown, so that retries do not grow."""
    return [
        *first,
        Message("assistant", draft[:_DRAFT_LENGTH] or "..."),
        Message("user", f"That failed: {error[:_ERROR_LENGTH]}\nWrite the corrected query."),
    ]
