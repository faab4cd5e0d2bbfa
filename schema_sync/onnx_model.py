"""A mean-pooled sentence embedding model on ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import structlog

log = structlog.get_logger()

_MAX_TOKENS = 256
# The model's inputs, with the fields of an encoding that feed them.
_INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


class OnnxModel:
    """Imports its libraries itself, so that they load in a worker thread and only when needed."""

    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(_model_file(name, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The other cores belong to the relay and the language model.
        self._session = onnxruntime.InferenceSession(
            _model_file(name, "onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [each.name for each in self._session.get_inputs()]

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        # Texts of one length run together: twice as fast as one by one, and there is no padding to mask.
        encodings = [self._tokenizer.encode(text) for text in texts]
        vectors: dict[int, list[float]] = {}
        for length in set(map(len, encodings)):
            batch = {place: tokens for place, tokens in enumerate(encodings) if len(tokens) == length}
            inputs = {name: [getattr(tokens, _INPUTS[name]) for tokens in batch.values()] for name in self._inputs}
            states = self._session.run(None, inputs)[0]
            vectors.update(zip(batch, states.mean(axis=1).tolist(), strict=True))
        return [vectors[place] for place in range(len(texts))]


def _model_file(model: str, file: str) -> str:
    folder = Path(model).expanduser()
    if folder.is_dir():
        return str(folder / file)

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # hf_hub_download would ask the hub for a newer revision every time.
    if isinstance(cached := try_to_load_from_cache(model, file), str):
        return cached
    log.info("downloading the embedding model", model=model, file=file)
    return hf_hub_download(model, file)
