"""Which columns a question is about, by meaning and by its words."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from schema_sync.catalog import Catalog, Match, TableName
from schema_sync.words import split_words

_COMMENT_WEIGHT = 0.5  # A word in a comment says less than one in a name.
_TABLE_WEIGHT = 0.5
_WORD_WEIGHT = 0.5  # Of all the question's words matching, against a cosine similarity of 1.
_WIDE = re.compile(r"[\u2e80-\U0010ffff]+")


@lru_cache(maxsize=100_000)
def terms(text: str) -> frozenset[str]:
    """Words in their singular, and pairs of characters where a script has no spaces."""
    found = {_singular(word) for word in split_words(_WIDE.sub(" ", text))}
    for run in _WIDE.findall(text):
        found.update(run[start : start + 2] for start in range(max(1, len(run) - 1)))
    return frozenset(found)


def _singular(word: str) -> str:
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word


def rank_columns(question: str, catalog: Catalog, near: Iterable[Match]) -> list[tuple[TableName, str]]:
    """The columns that have anything to do with the question, best first."""
    asked = terms(question)
    hits: dict[tuple[TableName, str], dict[str, float]] = {}
    tables_with: Counter[str] = Counter()
    for table in catalog.tables.values():
        shared = dict.fromkeys(asked & terms(table.comment), _TABLE_WEIGHT * _COMMENT_WEIGHT)
        shared |= dict.fromkeys(asked & terms(" ".join(table.name)), _TABLE_WEIGHT)
        seen: set[str] = set()
        for column in table.columns:
            own = dict.fromkeys(asked & terms(" ".join((column.comment, *column.labels))), _COMMENT_WEIGHT)
            name = terms(column.name)
            own |= dict.fromkeys(asked & name, 0.5 + 0.5 * len(asked & name) / max(1, len(name)))
            if own or shared:
                hits[table.name, column.name] = shared | own
                seen.update(shared, own)
        tables_with.update(seen)

    rarity = {term: math.log(1 + len(catalog.tables) / count) for term, count in tables_with.items()}
    total = sum(rarity.values())
    scores = {
        column: _WORD_WEIGHT * sum(rarity[term] * weight for term, weight in matched.items()) / total
        for column, matched in hits.items()
    }
    near = [match for match in near if any(c.name == match.column for c in catalog.tables[match.table].columns)]
    floor = min((match.similarity for match in near), default=0.0)  # What the search left out is no nearer.
    for match in near:
        scores[match.table, match.column] = scores.get((match.table, match.column), 0.0) + match.similarity - floor
    return sorted(scores, key=lambda column: (-scores[column], column))
