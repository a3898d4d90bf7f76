"""Lets an erasure finish in a store that is full."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

is_making_room = ContextVar("memkit_making_room", default=False)


@contextmanager
def making_room() -> Iterator[None]:
    """Around work that frees space but has to write a little too, which a full store should then allow."""
    token = is_making_room.set(True)
    try:
        yield
    finally:
        is_making_room.reset(token)
