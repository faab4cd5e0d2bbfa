"""Which columns a column may refer to, by names and types alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ask_engine.key_names import IDENTITIES, Key, Names, Reading
from schema_sync.catalog import TableName

MIN_ENDING = 3  # Letters. A shorter ending of a name says nothing.
_MIN_CUT = 4  # The same, where no separator shows that a word starts there.
_MAX_RIVALS = 16  # A name that more tables answer to points at none of them.


class Target(NamedTuple):
    table: TableName
    column: str
    certain: bool  # It is a key by declaration or by name. Otherwise its profile must show that it is unique.


Rivals = tuple[Target, ...]  # Equally good by name.


def handles(names: Names) -> Iterator[tuple[str, str]]:
    """How a column could call this table: by its name, by the end of its name, or by the stem of a key."""
    for start, forms in enumerate(names.forms):
        for form in forms:
            yield "end" if start else "name", form
            if names.tail and not start:
                yield "name", form + names.tail
    for key in names.keys:
        if key.name in names.unique or names.keyless:
            yield from (("key", "".join(stem)) for stem, marker in key.readings if stem and _is_key(names, key, marker))


def _is_key(names: Names, key: Key, marker: str) -> bool:
    """An email or a slug is unique in many tables that have nothing to do with each other."""
    return bool(marker) or names.table.primary_key == (key.name,)


class Directory:
    """Tables by schema and handle."""

    def __init__(self) -> None:
        self._tables: defaultdict[tuple[str, str], dict[str, set[Names]]] = defaultdict(dict)

    def add(self, names: Names) -> None:
        for handle in handles(names):
            self._tables[handle].setdefault(names.table.name.schema, set()).add(names)

    def remove(self, names: Names) -> None:
        schema = names.table.name.schema
        for handle in set(handles(names)):
            schemas = self._tables[handle]
            schemas[schema].remove(names)
            if not schemas[schema]:
                del schemas[schema]
            if not schemas:
                del self._tables[handle]

    def sole_schema(self, name: str) -> str | None:
        schemas = self._tables.get(("name", name), ())
        return next(iter(schemas)) if len(schemas) == 1 else None

    def targets(self, source: Names, key: Key) -> tuple[Rivals, ...]:
        """Best first. A column that is its own table's key is among them, and none of the later ones count then."""
        found = (rivals for reading in key.readings if reading.stem for rivals in self._at_home(source, key, reading))
        return tuple(dict.fromkeys(filter(None, found))) or tuple(filter(None, self._abroad(source, key)))

    def _at_home(self, source: Names, key: Key, reading: Reading) -> Iterator[Rivals]:
        stem, marker = reading
        if not marker and stem[-1].endswith("s") and not stem[-1].endswith(("ss", "us")):
            return  # A plural is a count.
        schema = source.table.name.schema
        if stem == ("parent",) and marker in IDENTITIES:
            yield _by_name([source], key, "", marker)
        whole = "".join(stem)
        for text in _endings(stem):
            exact = text == whole
            if source.tail:
                yield _by_name(self._find("name", text + source.tail, schema), key, text, marker)
            named = _by_name(self._find("name", text, schema), key, text, marker)
            yield named
            if exact and key in source.own and (key.name in source.unique or (source.keyless and not named)):
                yield (Target(source.table.name, key.name, True),)
            if not named and marker and len(text) >= MIN_ENDING and _is_word(text, stem):
                for prefix in source.prefixes():
                    if kin := self._find("name", prefix + text, schema):
                        yield _by_name(kin, key, text, marker)
                    if kin := self._find("key", prefix + text, schema):
                        yield _by_key(kin, key, prefix + text, marker, owned=True)
            if exact or marker:
                holders = self._find("key", text, schema)
                yield _by_key(holders, key, text, marker, owned=True)
                if exact:
                    yield _by_key(holders, key, text, marker, owned=False)
            if exact and not _is_polymorphic(source, stem):
                yield _by_name(self._find("end", text, schema), key, text, marker)

    def _abroad(self, source: Names, key: Key) -> Iterator[Rivals]:
        for stem, marker in key.readings:
            text = "".join(stem)
            if marker and marker != "name" and key not in source.own and (schema := self.sole_schema(text)):
                yield _by_name(self._find("name", text, schema), key, text, marker)

    def _find(self, kind: str, text: str, schema: str) -> Iterable[Names]:
        schemas = self._tables.get((kind, text))
        tables = schemas.get(schema, ()) if schemas else ()
        return tables if len(tables) <= _MAX_RIVALS else ()


def _endings(stem: tuple[str, ...]) -> Iterator[str]:
    """The stem, then without each role in front: billingaddress, address. Only a lone word is cut at any letter."""
    yield "".join(stem)
    if len(stem) == 1:
        yield from (stem[0][start:] for start in range(2, len(stem[0]) - _MIN_CUT + 1))
    yield from (text for start in range(1, len(stem)) if len(text := "".join(stem[start:])) >= MIN_ENDING)


def _is_word(text: str, stem: tuple[str, ...]) -> bool:
    return len(stem) > 1 or text == stem[0]


def _is_polymorphic(source: Names, stem: tuple[str, ...]) -> bool:
    """Next to owner_type, owner_id refers to a different table from row to row."""
    return any(key.readings and key.readings[0] == ((*stem, "type"), "") for key in source.keys)


def _by_name(tables: Iterable[Names], key: Key, text: str, marker: str) -> Rivals:
    """The key of each of the tables that the column names. A table with keys goes before a view or a copy."""
    found = [(names.keyless, target) for names in tables if (target := _key_of(names, key, text, marker))]
    return tuple(sorted(target for keyless, target in found if keyless == min(found)[0]))


def _key_of(names: Names, key: Key, text: str, marker: str) -> Target | None:
    def rank(other: Key) -> int | None:
        if any(("".join(stem), mark) == (text, marker) for stem, mark in other.readings):
            return 0
        markers = [mark for _, mark in other.readings if mark] if other in names.own else []
        if marker in markers:
            return 1 if any(not stem for stem, _ in other.readings) else 2
        if names.table.primary_key == (other.name,):
            return 3 if marker in ("", *IDENTITIES) or (marker == "code" and other.family == "S") else None
        return 4 if not marker and names.keyless and {"id", "code"} & set(markers) else None

    choices = [
        (not (other.name in names.unique or (names.keyless and other in names.own)), place, other.name)
        for other in names.keys
        if other.family == key.family and (place := rank(other)) is not None
    ]
    if not choices:
        return None
    # Beside a surrogate key, the column of the same name is the one that is meant, with or without a constraint.
    doubtful, _, column = min(choices, key=lambda choice: (choice[1] > 0 or not marker, choice))
    return Target(names.table.name, column, not doubtful)


def _by_key(tables: Iterable[Names], key: Key, text: str, marker: str, owned: bool) -> Rivals:
    """The keys with this very name: those that are named after their table, or the others."""
    return tuple(
        sorted(
            Target(names.table.name, other.name, owned or other.name in names.unique)
            for names in tables
            for other in names.keys
            if other.family == key.family
            and (other.name in names.unique or names.keyless)
            and (other in names.own) == owned
            and any(("".join(stem), mark) == (text, marker) for stem, mark in other.readings)
        )
    )
