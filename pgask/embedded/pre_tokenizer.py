"""Corrects how an imported SmolLM model splits text into tokens.

Ollama's converter does not recognise SmolLM's rule and records "default", which cuts punctuation off from the space
before it. SQL then takes more tokens, in a form that the model did not see in training.
"""

import json
import struct
from pathlib import Path

_SMOLLM_RULE = [("Digits", True), ("ByteLevel", None)]
_GGUF_STRING = 8
_HEADER_BYTES = 16 << 20


def splits_like_smollm(files: list[Path]) -> bool:
    for file in files:
        if file.name == "tokenizer.json":
            rule = json.loads(file.read_bytes()).get("pre_tokenizer") or {}
            steps = [(step["type"], step.get("individual_digits")) for step in rule.get("pretokenizers", ())]
            return steps == _SMOLLM_RULE
    return False


def record_smollm_rule(gguf: Path) -> None:
    """Rewrite the file's header in place."""
    wrong, right = (_entry(b"tokenizer.ggml.pre") + _string(rule) for rule in (b"default", b"smollm"))
    with gguf.open("r+b") as file:
        header = file.read(_HEADER_BYTES)
        before, template_entry, rest = header.partition(_entry(b"tokenizer.chat_template"))
        if not template_entry or wrong not in header:
            return
        # The tensors must stay where they are, so the byte that is saved becomes a space in the
        # Jinja chat template, which Ollama does not run.
        end = 8 + struct.unpack_from("<Q", rest)[0]
        header = before + template_entry + _string(rest[8:end] + b" ") + rest[end:]
        file.seek(0)
        file.write(header.replace(wrong, right, 1))


def _entry(key: bytes) -> bytes:
    return _string(key) + struct.pack("<I", _GGUF_STRING)


def _string(text: bytes) -> bytes:
    return struct.pack("<Q", len(text)) + text
