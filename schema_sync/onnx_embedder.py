"""A mean-pooled sentence embedding model on ONNX Runtime."""

import asyncio
import threading
from collections.abc import Sequence
from pathlib import Path

import structlog

from schema_sync.errors import IndexUnavailableError

log = structlog.get_logger()

_MAX_TOKENS = 256
# The model's inputs, with the fields of an encoding that feed them.
_INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


class OnnxEmbedder:
    def __init__(self, model: str) -> None:
        self.name = model
        self._model: _Model | None = None
        self._loading = threading.Lock()

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        try:
            return await asyncio.to_thread(self._embed, texts)
        except Exception as error:  # The hub, tokenizers and ONNX Runtime share no narrower base class.
            reason = str(error).partition("\n")[0]
            raise IndexUnavailableError(f'could not run embedding model "{self.name}": {reason}') from error

    async def close(self) -> None:
        self._model = None

    def _embed(self, texts: Sequence[str]) -> list[list[float]]:
        with self._loading:
            model = self._model = self._model or _Model(self.name)
        return model.embed(texts)


class _Model:
    """Imports its libraries itself, so that they load in a worker thread and only when needed."""

    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(_model_file(name, "tokenizer.json"))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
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
