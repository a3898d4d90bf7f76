"""A LangChain or LlamaIndex embedder, or a function from a list of texts to their vectors."""

from collections.abc import Sequence

import numpy as np

from memkit_core.errors import OutageError, UnavailableError
from memkit_core.lazy import lazy
from memkit_core.models.awaiting import blocking, method
from memkit_core.models.deadline import Deadline
from memkit_core.models.naming import declared_name
from memkit_core.models.vectors import Vectors, unit
from memkit_core.records.base import derived_id

_QUERY_SECONDS = 3.0
_BATCH_SECONDS = 60.0
_PROBE = "The ferry to 青岛 leaves at nine on Tuesday, if the weather holds."


class Foreign:
    def __init__(self, model: object) -> None:
        many = method(model, "embed_documents") or method(model, "get_text_embedding_batch")
        one = method(model, "embed_query") or method(model, "get_query_embedding")
        if many is None and not callable(model):
            raise TypeError(
                "embedder must be a fastembed model's name, a LangChain or LlamaIndex embedder, a function "
                f"of a list of texts, or None, not {type(model).__name__}"
            )
        self._model = model
        self._many = many or blocking(model)  # type: ignore[arg-type]
        self._one = one or (lambda text: self._many([text])[0])
        # Apart, so that a slow batch does not switch off recall by vector.
        self._batches, self._queries = Deadline("the embedder"), Deadline("the embedder")
        self._width = 0

    @lazy
    def name(self) -> str:
        if declared := declared_name(self._model):
            return declared
        # A model with no name is known by what it does. Its largest components survive rounding noise.
        probe = self._probe(self._queries, _QUERY_SECONDS)
        largest = sorted(np.argsort(-np.abs(probe), kind="stable")[:8].tolist())
        label = getattr(self._model, "__name__", type(self._model).__name__)
        return f"{label}/{len(probe)}/{derived_id(largest, np.sign(probe[largest]).tolist())[:8]}"

    def width(self) -> int:
        """As last seen, since a server or a setting that memkit cannot read may decide it."""
        return self._width or len(self._probe(self._batches, _BATCH_SECONDS))

    def cursor(self) -> str:
        return f"{self.name}/{self.width()}"

    def prepare(self) -> None: ...

    def documents(self, texts: Sequence[str]) -> Vectors:
        vectors = self._batches.call(lambda: unit(self._many(list(texts)), len(texts)), _BATCH_SECONDS)
        if vectors.shape[1] != self.width():
            self._width = 0  # The model may have changed, so it is measured again.
            if vectors.shape[1] != self.width():
                raise UnavailableError(
                    f"the embedder gives documents {vectors.shape[1]} dimensions and questions {self._width}"
                )
        return vectors

    def query(self, text: str) -> Vectors:
        return self._ask(text, self._queries, _QUERY_SECONDS)

    def _probe(self, deadline: Deadline, seconds: float) -> Vectors:
        try:
            return self._ask(_PROBE, deadline, seconds)
        except UnavailableError as error:
            raise OutageError(str(error)) from error

    def _ask(self, text: str, deadline: Deadline, seconds: float) -> Vectors:
        vector: Vectors = deadline.call(lambda: unit([self._one(text)], 1), seconds)[0]
        self._width = len(vector)
        return vector
