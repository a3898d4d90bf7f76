"""A private memory that follows a history which is kept elsewhere, in order to search it."""

import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import BaseMessage
from msgspec.structs import replace

from langchain_memkit.messages import as_kept, plain
from memkit_core import Message, Prompt, Session
from memkit_core.adapters import Link, lazy

# A token is at least one byte, and no tokenizer adds more than this to a message.
_MOST_OVERHEAD = 16


class Mirror:
    """Opens nothing until the history nears its limit, so a short chat costs no thread or model."""

    def __init__(self, scope: dict[str, Any]) -> None:
        self._scope = scope
        self._lock = threading.RLock()
        #: The history as it was last seen, and when each message first was.
        self._seen: list[Message] = []
        self._times: list[datetime] = []
        #: The ids of those that are stored so far.
        self._ids: list[str] = []
        if scope:
            self._link.session()

    @lazy
    def _link(self) -> Link:
        return Link(None, **self._scope)

    def note(self, messages: Sequence[BaseMessage]) -> None:
        """These have just been added to the history."""
        with self._lock:
            self._seen += map(plain, messages)
            self._times += [datetime.now(UTC)] * len(messages)
            if self._ids:
                self._store()

    def session(self, messages: Sequence[BaseMessage]) -> Session:
        """A session whose transcript is these messages."""
        with self._lock:
            self._follow(messages)
            return self._store()

    def fit(
        self, messages: Sequence[BaseMessage], question: str, limit: int
    ) -> tuple[Prompt, list[BaseMessage]]:
        """What is recalled for the question, and the messages that fit beside it."""
        with self._lock:
            session = self.session(messages)
            prompt = session.prompt(query=question, budget=limit, recall=False)
            originals: dict[str | None, BaseMessage] = dict(zip(self._ids, messages, strict=True))
        return prompt, [as_kept(kept, originals.get(kept.id)) for kept in prompt.messages]

    def fits(self, messages: Sequence[BaseMessage], rendered: str | None, limit: int) -> bool:
        """Whether the history is within the limit: as this string, or else as messages."""
        with self._lock:
            self._follow(messages)
            if rendered is not None:
                return _bytes(rendered) <= limit or self._store().count_tokens(rendered) <= limit
            simple = not any(turn.media or turn.tool_calls for turn in self._seen)
            most = sum(_bytes(turn.text + (turn.name or "")) + _MOST_OVERHEAD for turn in self._seen)
            return (simple and most <= limit) or self._store().count_tokens(self._seen) <= limit

    def forget(self) -> None:
        with self._lock:
            if "_link" in vars(self):
                self._link.memory.erase(self._link.session().user_id)
            self._seen, self._times, self._ids = [], [], []

    def _follow(self, messages: Sequence[BaseMessage]) -> None:
        current = [plain(message) for message in messages]
        times = self._times
        if current[: len(self._seen)] != self._seen:
            # What the app took out of its history must not be recalled either.
            first_seen = dict(zip((turn.text for turn in self._seen), times, strict=True))
            times = [first_seen.get(turn.text) or datetime.now(UTC) for turn in current]
            self.forget()
        self._seen, self._times = current, times + [datetime.now(UTC)] * (len(current) - len(times))

    def _store(self) -> Session:
        session, done = self._link.session(), len(self._ids)
        if new := [
            replace(turn, at=at) for turn, at in zip(self._seen[done:], self._times[done:], strict=True)
        ]:
            self._ids += session.add_many(new)
        return session

    def __reduce__(self) -> tuple[Any, ...]:
        return Mirror, (self._scope,), {"_seen": self._seen, "_times": self._times}

    def __eq__(self, other: object) -> bool:
        """It holds nothing that the history doesn't, so it never makes two memories differ."""
        return isinstance(other, Mirror)


def _bytes(text: str) -> int:
    return len(text.encode("utf-8", "surrogatepass"))
