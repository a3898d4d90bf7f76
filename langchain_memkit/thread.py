"""An agent's thread: keeping the transcript in step with it, and fitting it into one model call."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import ensure_config
from msgspec.structs import replace

from langchain_memkit.blocks import with_tool_messages
from langchain_memkit.messages import as_sent, from_turn, is_summary, role_of, text_of, to_turn, unseen
from memkit_core import Message, Session
from memkit_core.adapters import in_transcript

# No message is shorter than this many tokens.
_SHORTEST_MESSAGE = 5
# Generous, so that a stretch of this many characters for each token more than fills a budget.
_CHARACTERS_PER_TOKEN = 6


class Thread:
    """Graph state holds the whole thread, a window on it, or only this run's exchange.

    Args:
        tokens: Of a thread that is stored already, only about this much history is looked at.
        worker: Its human messages are another agent's or a graph's, so nothing is stored.
        answered: An earlier run on this branch of the thread came to its end.
    """

    def __init__(
        self, session: Session, state: Sequence[BaseMessage], tokens: int, *, worker: bool, answered: bool
    ) -> None:
        self._session, self._worker = session, worker
        state = list(with_tool_messages(state))
        said = [m for m in state if role_of(m) != "system" and not is_summary(m)]
        start = 0 if worker else _recent(said, tokens)
        if start and not in_transcript(session, to_turn(said[start], session, said[start].id).id):
            start = 0
        self._said = said[start:]
        self._old = {m.id for m in takewhile(lambda m: m is not said[start], state)} if start else set()
        self._turns: list[Message] = []
        question = None
        for message in self._said:
            question = message.id if role_of(message) == "user" else question
            # An answer is told apart by its question too: apps and caches reuse whole messages.
            self._turns.append(to_turn(message, session, question))
        before = self._turns[: _question_at(self._turns)]
        self._one_exchange = not start and all(turn.role == "user" for turn in before)
        self._summarized = any(map(is_summary, state))
        config = ensure_config()
        self._checkpointed = config.get("configurable", {}).get("__pregel_checkpointer") is not None
        self._restarted = "checkpoint_id" in config.get("metadata", {}) and not answered
        #: The turn that each message is stored as; None if it was erased.
        self._ids: dict[str | None, str | None] = {}
        #: Those of the model's messages that the core has seen.
        self.stored: list[Message] = []

    def save(self) -> None:
        if not self._turns or self._worker:
            return
        turns = self._turns
        if edited := self._edited_opening():
            turns = [replace(turns[0], id=edited), *turns[1:]]
        if not edited and self._one_exchange and self._is_new_exchange():
            ids: Sequence[str | None] = self._session.add_many(turns)
        else:
            ids = self._session.set_messages(turns, keep_earlier=True)
        self._ids = dict(zip((message.id for message in self._said), ids, strict=True))

    def fit(self, messages: Sequence[BaseMessage], system: str, **options: Any) -> list[BaseMessage]:
        """What the model is sent in place of `messages`, which other middleware may have changed."""
        head = list(takewhile(lambda message: role_of(message) == "system", messages))
        rest = [
            message for message in with_tool_messages(messages[len(head) :]) if message.id not in self._old
        ]
        originals = self._pending(rest)
        only_new = self._one_exchange and not (self._summarized or self._checkpointed or self._worker)
        prompt = self._session.prompt(
            [turn for turn, _ in originals.values()],
            system="\n\n".join(filter(None, [system, *map(text_of, head)])),
            history=only_new or bool(self._old),
            thread=f"worker {self._said[0].id}" if self._worker and self._said else "",
            unseen=unseen,
            **options,
        )
        self.stored = [] if self._worker else [*self._turns, *(m for m in prompt.messages if m.at)]
        # The agent has a system prompt of its own, and some providers take no second one.
        parts = (
            part for part in prompt.parts if part.message.role != "system" or part.message.id in originals
        )
        return [*head, *(as_sent(part, originals.get(part.message.id)) for part in parts)]

    def _edited_opening(self) -> str | None:
        """The id of the transcript's first turn, if this thread is a fork that starts with another.

        No shared message shows such a fork. A thread that was emptied, or lost with its checkpointer,
        starts with another message too, and takes nothing back.
        """
        if self._old or self._summarized or not self._checkpointed or self._is_stored(self._turns[0]):
            return None
        first = next((turn for turn in self._session.messages() if turn.role != "system"), None)
        return first.id if first and (self._restarted or from_turn(first).id == self._said[0].id) else None

    def _is_stored(self, turn: Message) -> bool:
        return bool(turn.id and self._session.messages(ids=[turn.id]))

    def _is_new_exchange(self) -> bool:
        """Whether it goes after all that is stored. If not, it is being sent again, or was rewound to."""
        if self._is_stored(self._turns[0]):
            return not self._checkpointed
        if any(turn.role != "user" for turn in self._turns):
            return False
        unanswered = self._session.messages(last=len(self._turns))
        return [_content(turn) for turn in unanswered] != [_content(turn) for turn in self._turns]

    def _pending(self, messages: Sequence[BaseMessage]) -> dict[str | None, tuple[Message, BaseMessage]]:
        """The messages to fit, each as a turn and as itself, by the turn's id."""
        converted = {id(message): turn for message, turn in zip(self._said, self._turns, strict=True)}
        turns = [converted.get(id(message)) or to_turn(message, self._session) for message in messages]
        question = _question_at(turns)
        pending: dict[str | None, tuple[Message, BaseMessage]] = {}
        for n, (turn, message) in enumerate(zip(turns, messages, strict=True)):
            stored = self._ids.get(message.id, "")
            # Graph state may still hold erased turns. Shown them, the model could say them again.
            if stored is not None or n >= question:
                id_ = stored if stored and stored not in pending else f"unstored-{n}"
                pending[id_] = replace(turn, id=id_, text=text_of(message)), message
        return pending


def _recent(said: Sequence[BaseMessage], tokens: int) -> int:
    """Where an exchange starts that has at least this much history between it and the question."""
    asked = False
    for n in reversed(range(len(said))):
        if asked:
            tokens -= len(text_of(said[n])) // _CHARACTERS_PER_TOKEN + _SHORTEST_MESSAGE
        if role_of(said[n]) == "user":
            if asked and tokens < 0:
                return n
            asked = True
    return 0


def _question_at(turns: Sequence[Message]) -> int:
    return next((n for n in reversed(range(len(turns))) if turns[n].role == "user"), 0)


def _content(turn: Message) -> object:
    return turn.role, turn.text, turn.media
