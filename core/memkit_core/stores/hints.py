"""Flags that tell a store what the current writes are for. A store may ignore them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class _Hint:
    def __init__(self, name: str) -> None:
        self._flag = ContextVar(name, default=False)

    @contextmanager
    def __call__(self) -> Iterator[None]:
        """Give the hint for the writes of a block, or of a decorated function."""
        token = self._flag.set(True)
        try:
            yield
        finally:
            self._flag.reset(token)

    def is_given(self) -> bool:
        return self._flag.get()


#: A full store should allow these writes, because the work frees more space than it takes.
making_room = _Hint("memkit_making_room")
#: These writes need not wait for the disk, because the work is done again if its lease is lost with them.
repeatable = _Hint("memkit_repeatable")
