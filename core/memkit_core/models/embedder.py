"""Embedders: a local one run by fastembed, or any that the app brings."""

import concurrent.futures.thread  # noqa: F401 (fastembed needs it, and it refuses to load during exit)
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import platformdirs
from numpy.typing import NDArray

from memkit_core.errors import MemkitError, UnavailableError, describe
from memkit_core.lazy import lazy
from memkit_core.models.deadline import Deadline, in_background
from memkit_core.process import ProcessAware, native
from memkit_core.records.base import derived_id

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_QUERY_SECONDS = 3.0
_BATCH_SECONDS = 60.0
_LOAD_SECONDS = 15.0
_DOWNLOAD_SECONDS = 120.0
_RETRY_SECONDS = 60.0

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    """Vectors come back with unit length. Every method may raise `UnavailableError`."""

    @property
    def name(self) -> str:
        """Differs between models whose vectors must not be mixed."""

    def prepare(self) -> None:
        """Wait until the model can be used, for a bounded time."""

    def documents(self, texts: Sequence[str]) -> Vectors: ...

    def query(self, text: str) -> Vectors:
        """One vector, soon or not at all: a turn is waiting."""


def as_embedder(model: object) -> Embedder | None:
    if model is None:
        return None
    return _local(model) if isinstance(model, str) else _Foreign(model)


class _Local(ProcessAware):
    def __init__(self, name: str) -> None:
        self.name = name
        self._lock = threading.Lock()
        self._model: Future[TextEmbedding] | None = None
        self._looked_on_disk = threading.Event()
        self._started = 0.0
        self.watch_process()

    def prepare(self) -> None:
        self._loaded(download_seconds=_DOWNLOAD_SECONDS)

    def documents(self, texts: Sequence[str]) -> Vectors:
        model = self._loaded(download_seconds=_DOWNLOAD_SECONDS)
        # One at a time: a quantised model's output depends on the rest of its batch.
        return _unit([_run(model.passage_embed, text) for text in texts], len(texts))

    def query(self, text: str) -> Vectors:
        vector: Vectors = _unit([_run(self._loaded(download_seconds=0).query_embed, text)], 1)[0]
        return vector

    def after_fork_in_child(self) -> None:
        self._lock = threading.Lock()
        if self._model and not self._model.done():
            self._model = None

    def _loaded(self, download_seconds: float) -> "TextEmbedding":
        with self._lock:
            model = self._model
            failed = model is not None and model.done() and model.exception()
            if model is None or (failed and time.monotonic() > self._started + _RETRY_SECONDS):
                self._started = time.monotonic()
                self._looked_on_disk = threading.Event()
                model = self._model = in_background(self._load)
                model.add_done_callback(lambda _: self._looked_on_disk.set())
        self._looked_on_disk.wait(_LOAD_SECONDS)
        if not wait([model], max(0, self._started + download_seconds - time.monotonic())).done:
            raise UnavailableError(f"the embedder {self.name} is still downloading")
        if error := model.exception():
            raise UnavailableError(f"the embedder {self.name} could not be loaded: {error}") from error
        return model.result()

    def _load(self) -> "TextEmbedding":
        folder = os.environ.get("FASTEMBED_CACHE_PATH") or platformdirs.user_cache_dir("memkit")
        with native():
            load = _fastembed()
            try:
                # One thread: a pool would not survive fork, and short texts gain little from it.
                return load(self.name, folder, threads=1, local_files_only=True)
            except (ValueError, OSError):
                self._looked_on_disk.set()
        load(self.name, folder, lazy_load=True)
        with native():
            return load(self.name, folder, threads=1, local_files_only=True)


_local = cache(_Local)


@cache
def _fastembed() -> "type[TextEmbedding]":
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    import onnxruntime
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from loguru import logger

    logger.disable("fastembed")  # It logs errors for a model that is merely not downloaded yet.
    onnxruntime.disable_telemetry_events()
    if all(known["model"] != DEFAULT_MODEL for known in TextEmbedding.list_supported_models()):
        source = ModelSource(hf=DEFAULT_MODEL)
        TextEmbedding.add_custom_model(
            DEFAULT_MODEL, PoolingType.MEAN, True, source, dim=384, model_file="onnx/model_quantized.onnx"
        )
    return TextEmbedding


def _run(embed: Callable[[list[str]], Any], text: str) -> Any:
    try:
        with native():
            return next(iter(embed([text])))
    except Exception as error:
        raise UnavailableError(f"the embedder failed: {describe(error)}") from error


class _Foreign:
    """A LangChain or LlamaIndex embedder, or a function from a list of texts to their vectors."""

    def __init__(self, model: Any) -> None:
        self._model = model
        # Apart, so that a slow batch does not switch off recall by vector.
        self._batches, self._queries = Deadline("the embedder"), Deadline("the embedder")
        if hasattr(model, "embed_documents"):
            self._many, self._one = model.embed_documents, model.embed_query
        elif hasattr(model, "get_text_embedding_batch"):
            self._many, self._one = model.get_text_embedding_batch, model.get_query_embedding
        elif callable(model):
            self._many, self._one = model, lambda text: model([text])[0]
        else:
            raise TypeError(
                "embedder must be a fastembed model's name, a LangChain or LlamaIndex embedder, a function "
                f"of a list of texts, or None, not {type(model).__name__}"
            )

    @lazy
    def name(self) -> str:
        named = [getattr(self._model, key, None) for key in ("model", "model_name", "model_id", "deployment")]
        names = [name for name in named if isinstance(name, str) and name not in ("", "unknown")]
        if names:
            sizes = [getattr(self._model, key, None) for key in ("dimensions", "embed_dim", "size")]
            return "/".join([*dict.fromkeys(names), *(str(size) for size in sizes if isinstance(size, int))])
        # A model with no name is known by what it does. Its largest components survive rounding noise.
        probe = self.query("The ferry to 青岛 leaves at nine on Tuesday, if the weather holds.")
        largest = sorted(np.argsort(-np.abs(probe), kind="stable")[:8].tolist())
        label = getattr(self._model, "__name__", type(self._model).__name__)
        return f"{label}/{len(probe)}/{derived_id(largest, np.sign(probe[largest]).tolist())[:8]}"

    def prepare(self) -> None: ...

    def documents(self, texts: Sequence[str]) -> Vectors:
        return self._batches.call(lambda: _unit(self._many(list(texts)), len(texts)), _BATCH_SECONDS)

    def query(self, text: str) -> Vectors:
        vector: Vectors = self._queries.call(lambda: _unit([self._one(text)], 1), _QUERY_SECONDS)[0]
        return vector


def _unit(rows: Any, count: int) -> Vectors:
    vectors = np.asarray(rows, dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size or not np.isfinite(vectors).all():
        raise MemkitError(f"it did not return {count} finite vectors")
    unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return unit
