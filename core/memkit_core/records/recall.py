"""Saved work that makes recall fast. All of it can be made again from the turns."""

from typing import ClassVar

from memkit_core.records.base import Record


class Embedding(Record, kw_only=True):
    """The vectors of its one parent's passages: `width` signed bytes each."""

    transient: ClassVar[bool] = True

    model: str
    width: int
    vectors: bytes


class Block(Record, kw_only=True):
    """The keyword analysis of its parents, in their order, as the arrays of `recall.analysis`."""

    transient: ClassVar[bool] = True

    version: int
    traits: bytes
    terms: bytes
