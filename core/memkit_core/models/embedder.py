"""Embedders: a local one run by fastembed, or any that the app brings."""

from collections.abc import Sequence
from typing import Protocol

from memkit_core.models.foreign import Foreign
from memkit_core.models.local import DEFAULT_MODEL, local
from memkit_core.models.vectors import Vectors

__all__ = ["DEFAULT_MODEL", "Embedder", "Vectors", "as_embedder"]


class Embedder(Protocol):
    """Vectors come back with unit length. Every method may raise `UnavailableError`."""

    @property
    def name(self) -> str:
        """With the width, it differs between models whose vectors must not be mixed."""

    def width(self) -> int: ...

    def cursor(self) -> str:
        """Names the work of embedding each log, which starts over when this changes."""

    def prepare(self) -> None:
        """Wait until the model can be used, for a bounded time."""

    def documents(self, texts: Sequence[str]) -> Vectors: ...

    def query(self, text: str) -> Vectors:
        """One vector, soon or not at all: a turn is waiting."""


def as_embedder(model: object) -> Embedder | None:
    if model is None:
        return None
    return local(model) if isinstance(model, str) else Foreign(model)
