"""The way to one user's memory, in a form that can be saved and restored."""

from collections.abc import Sequence
from typing import Any, Self, TypedDict, Unpack

import msgspec

from memkit_core import Memory, Message, Session
from memkit_core.adapters import Location, memory_at, reconnect

StoreLike = Location | Memory | None


class Scope(TypedDict, total=False):
    """The options of `Memory.session()`."""

    domain: str | None
    timezone: str
    shared: str | Sequence[str]
    grants: str | Sequence[str]
    actor: str


class Link:
    """A store, a user and a session. A saved link names its store, or holds a private transcript."""

    def __init__(self, location: str | None, options: dict[str, Any], memory: Memory | None = None) -> None:
        self.location = location
        self._options = options
        self._memory = memory

    @classmethod
    def open(
        cls, store: StoreLike, user_id: str | None, session_id: str | None, **scope: Unpack[Scope]
    ) -> Self:
        if unknown := scope.keys() - Scope.__annotations__:
            raise TypeError(f"unexpected keyword {', '.join(sorted(unknown))}")
        ids = {"user_id": user_id, "session_id": session_id}
        if store is not None and (missing := [name for name, value in ids.items() if value is None]):
            raise ValueError(f"with store=, give {' and '.join(missing)}: there is no shared default")
        options = {name: "private" if value is None else value for name, value in ids.items()} | scope
        memory = memory_at(store)
        memory.session(**options)  # type: ignore[arg-type]  # A bad option is refused now, not at first use.
        is_private = store is None or store == ":memory:"
        return cls(None if is_private else memory.location, msgspec.to_builtins(options), memory)

    @property
    def memory(self) -> Memory:
        # A restored link connects at first use, which is on a thread if the caller is async.
        if self._memory is None:
            self._memory = memory_at(None) if self.location is None else reconnect(self.location)
        return self._memory

    def session(self, **changes: str) -> Session:
        return self.memory.session(**self._options | changes)

    def clear(self) -> None:
        """Delete the session's turns, or everything if the memory is private."""
        if self.location is None:
            old, self._memory = self.memory, memory_at(None)
            old.close()
        else:
            self.session().clear()

    def saved(self) -> dict[str, Any]:
        """JSON values, with no password or key."""
        messages = self.session().messages() if self.location is None else []
        return {
            "location": self.location,
            "options": self._options,
            "messages": msgspec.to_builtins(messages),
        }

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        link = cls(saved["location"], saved["options"])
        if link.location is None:
            link.session().add_many(msgspec.convert(saved["messages"], list[Message]))
        return link

    def __reduce__(self) -> tuple[Any, ...]:
        return self.restore, (self.saved(),)

    def __repr__(self) -> str:
        return f"Link({self.location!r}, {self._options!r})"
