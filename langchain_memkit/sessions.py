"""Which conversation a call is about: from an adapter's own arguments, or else from the run's."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack
from uuid import UUID

from langchain_core.runnables import RunnableConfig, ensure_config

from memkit_core import Memory, Session
from memkit_core.adapters import Location, memory_at, reconnect

Store = Location | Memory | None


class Scope(TypedDict, total=False):
    """The arguments of `Memory.session()` that every adapter passes through."""

    user_id: str | None
    session_id: str | None
    domain: str | None
    timezone: str | None
    shared: str | Sequence[str] | None
    grants: str | Sequence[str] | None
    actor: str | None


class Sessions:
    """A memory, and the part of the scope that the app fixed. Its pickle holds no password."""

    def __init__(self, store: Store, **scope: Unpack[Scope]) -> None:
        if unknown := sorted(scope.keys() - Scope.__optional_keys__):
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        self.private = store is None
        self.memory = memory_at(store)
        self.scope: dict[str, Any] = {name: value for name, value in scope.items() if value is not None}
        self.memory.session(**{"user_id": "-", "session_id": "-", **self.scope})  # Checks the values now.

    def fixed(self) -> Session:
        """The one session of an adapter that serves one. A private memory needs no ids."""
        ids = {"user_id": "user", "session_id": "main"} if self.private else {}
        return self._open(ids | self.scope, "with store=, pass {}= too")

    def of_run(self, config: RunnableConfig | None = None, *, session_id: str | None = None) -> Session:
        """The session that a run names. `session_id` stands in where no transcript is kept."""
        configurable = ensure_config(config).get("configurable", {})
        context = getattr(configurable.get("__pregel_runtime"), "context", None)
        named = _scope_in(configurable) | _scope_in(context)
        if "user_id" in named and named["user_id"] != self.scope.get("user_id", named["user_id"]):
            raise ValueError("this run names another user_id than the one given to memkit's constructor")
        thread = _as_id(configurable.get("thread_id"))
        defaults = {"session_id": session_id if thread is None else thread}
        hint = 'pass {} in the run\'s context or config["configurable"] (a thread_id serves as session_id)'
        return self._open(defaults | named | self.scope, hint)

    def _open(self, scope: dict[str, Any], hint: str) -> Session:
        for name in ("user_id", "session_id"):
            if scope.get(name) is None:
                raise ValueError(f"{name} is missing: {hint.format(name)}")
        return self.memory.session(**scope)

    def __getstate__(self) -> tuple[str | None, dict[str, Any]]:
        return None if self.private else self.memory.location, self.scope

    def __setstate__(self, state: tuple[str | None, dict[str, Any]]) -> None:
        location, self.scope = state
        self.private = location is None
        self.memory = Memory() if location is None else reconnect(location)


def _scope_in(source: object) -> dict[str, Any]:
    """The scope's fields in a dict, a dataclass or a pydantic model."""
    found = {
        name: source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)
        for name in Scope.__optional_keys__
    }
    return {name: _as_id(value) for name, value in found.items() if value is not None}


def _as_id(value: object) -> object:
    return str(value) if isinstance(value, UUID) or type(value) is int else value
