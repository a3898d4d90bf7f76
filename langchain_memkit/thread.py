"""An agent's thread: keeping the transcript in step with it, and fitting it into one model call."""

from collections.abc import Sequence
from itertools import dropwhile

from langchain_core.messages import BaseMessage
from langchain_core.runnables import ensure_config
from msgspec.structs import replace

from langchain_memkit.history import DEFAULT_TOKEN_LIMIT
from langchain_memkit.messages import as_kept, is_summary, role_of, text_of, to_turn, unseen, with_memory
from memkit_core import Message, Session

# No message is shorter than this many tokens, so a budget bounds how many are worth loading.
_SHORTEST_MESSAGE = 5
# Generous, so that a stretch of this many characters for each token more than fills a budget.
_CHARACTERS_PER_TOKEN = 6


class Thread:
    """Graph state holds the whole thread, a window on it, or only this run's exchange."""

    def __init__(
        self, session: Session, state: Sequence[BaseMessage], tokens: int, *, delegated: bool
    ) -> None:
        """Of a thread that is stored already, only the last `tokens` or so of history are looked at."""
        self._session = session
        said = [m for m in state if role_of(m) != "system" and not is_summary(m)]
        start = _recent(said, tokens)
        if start and not self._is_stored(to_turn(said[start], session, said[start].id)):
            start = 0
        self._said = said[start:]
        self._old = {message.id for message in said[:start]}
        self._turns: list[Message] = []
        question = None
        for message in self._said:
            question = message.id if role_of(message) == "user" else question
            # An answer is told apart by its question too: apps and caches reuse whole messages.
            self._turns.append(to_turn(message, session, question))
        before = self._turns[: _question_at(self._turns)]
        self._one_exchange = all(turn.role == "user" for turn in before)
        self._summarized = any(map(is_summary, state))
        self._checkpointed = ensure_config().get("configurable", {}).get("__pregel_checkpointer") is not None
        # An agent that another one calls as a tool is asked by that one's model, not by the user.
        self._delegated = delegated
        #: The turn that each message is stored as; None if it was erased.
        self._ids: dict[str | None, str | None] = {}
        self._earlier: list[Message] = []

    @property
    def stored(self) -> list[Message]:
        """Those of the model's messages that the core has seen."""
        return [] if self._delegated else self._earlier + self._turns

    def save(self) -> None:
        if not self._turns or self._delegated:
            return
        if self._one_exchange and self._is_new_exchange():
            ids: Sequence[str | None] = self._session.add_many(self._turns)
        else:
            ids = self._session.set_messages(self._turns, keep_earlier=True)
        self._ids = dict(zip((message.id for message in self._said), ids, strict=True))

    def fit(
        self, messages: Sequence[BaseMessage], system: str, limit: int | None, window: int | None
    ) -> list[BaseMessage]:
        """What the model is sent in place of `messages`, which other middleware may have changed."""
        pending = self._pending([message for message in messages if message.id not in self._old])
        turns = [turn for turn, _ in pending]
        head = next((n for n, turn in enumerate(turns) if turn.role != "system"), len(turns))
        if limit is None:
            needed = [Message(system, "system"), *turns[:head], *turns[_question_at(turns) :]]
            limit = DEFAULT_TOKEN_LIMIT + self._session.count_tokens(needed)
        if self._one_exchange and not (self._summarized or self._checkpointed or self._delegated):
            turns[head:head] = self._earlier = self._load_earlier(limit // _SHORTEST_MESSAGE)
        prompt = self._session.prompt(
            turns, budget=limit, window=window, system=system, history=False, unseen=unseen
        )
        originals = {turn.id: message for turn, message in pending}
        kept = [as_kept(turn, originals.get(turn.id)) for turn in prompt.messages]
        return with_memory(kept, prompt.memory, at_question=True)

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

    def _pending(self, messages: Sequence[BaseMessage]) -> list[tuple[Message, BaseMessage]]:
        converted = {id(message): turn for message, turn in zip(self._said, self._turns, strict=True)}
        turns = [converted.get(id(message)) or to_turn(message, self._session) for message in messages]
        question = _question_at(turns)
        pending = []
        for n, (turn, message) in enumerate(zip(turns, messages, strict=True)):
            stored = self._ids.get(message.id, "")
            # Graph state may still hold erased turns. Shown them, the model could say them again.
            if stored is not None or n >= question:
                pending.append((replace(turn, id=stored or f"unstored-{n}", text=text_of(message)), message))
        return pending

    def _load_earlier(self, most: int) -> list[Message]:
        own = set(self._ids.values())
        last = self._session.messages(last=most + len(own))
        earlier = [turn for turn in last if turn.id not in own and turn.role != "system"]
        return list(dropwhile(lambda turn: turn.role != "user", earlier))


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
