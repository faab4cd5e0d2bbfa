"""Split identifiers and prose into words."""

import re
import unicodedata

# Matched against a text's shape: A upper case, a lower case, s the letter s, 0 a digit, x a letter without case.
# The first branch keeps the plural of an acronym ("IDs") whole.
_WORD = re.compile(r"A{2,}s(?![as])|A+(?![as])|A?[as]+|0+|x+")
_SHAPES = {"Lu": "A", "Lt": "A", "Ll": "a", "Nd": "0", "Lo": "x", "Lm": "x", "Nl": "x"}


def split_words(text: str) -> list[str]:
    """Return the words in lower case, split at punctuation and at changes of case, script or digits."""
    text = unicodedata.normalize("NFKC", text)
    shape = [" "]
    for character in text:
        category = unicodedata.category(character)
        if category.startswith("M"):  # Accents and vowel signs belong to the letter before them.
            shape.append(shape[-1])
        else:
            shape.append("s" if character == "s" else _SHAPES.get(category, " "))
    return [text[word.start() : word.end()].lower() for word in _WORD.finditer("".join(shape[1:]))]


def value_key(text: str) -> str:
    """What "München", "MUNCHEN" and " munchen." have in common."""
    letters = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return " ".join(re.findall(r"[^\W_]+", letters.casefold()))
