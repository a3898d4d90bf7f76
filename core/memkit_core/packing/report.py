"""What the packer hands back: the text or messages, and an account of what was left out."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from memkit_core.errors import MemkitError
from memkit_core.records.turns import Message

Reason = Literal[
    "whitespace",
    "old",
    "summarised",
    "shortened",
    "unpaired",
    "unanswered",
    "excerpted",
    "repeated",
    "no room",
    "no slot",
]

_WORDS: dict[Reason, str] = {
    "whitespace": "lost redundant whitespace",
    "old": "left the history to make room",
    "summarised": "left the history, and shown in summary",
    "shortened": "shortened, with a marker",
    "unpaired": "left out as a tool result without its call",
    "unanswered": "given a stand-in for a tool result that never came",
    "excerpted": "too long to fit, and shown in part",
    "repeated": "left out as already shown",
    "no room": "left out as worth less than what filled the budget",
    "no slot": "left out as worth less than what filled the slots",
}


class BudgetError(MemkitError):
    """What may not be cut takes more tokens than there are."""


class Cut(NamedTuple):
    """Things of one kind that were left out or changed for one reason."""

    #: "message" for the conversation; "turn", "fact" and so on for memory.
    kind: str
    reason: Reason
    #: One for each of them; None for a pending message that has no id.
    ids: tuple[str | None, ...]
    #: What that freed. Text that was never a contender is sized by its length, not tokenized.
    tokens: int

    def __str__(self) -> str:
        plural = "summaries" if self.kind == "summary" else f"{self.kind}s"
        things = f"{len(self.ids):,} {self.kind if len(self.ids) == 1 else plural}"
        return f"{things} {_WORDS[self.reason]} (about {self.tokens:,} tokens)"

    def __repr__(self) -> str:
        return f"<Cut: {self}>"


@dataclass(frozen=True)
class Report:
    budget: int
    tokens: int
    #: About how many more tokens it would take to send the whole history instead.
    saved: int
    #: The ids of what the memory block shows, in its order.
    shown: tuple[str, ...]
    cut: tuple[Cut, ...]
    #: The tokenizer's vocabulary is not here yet, so the counts are estimates on the high side.
    estimated: bool
    #: What recall had to do without, such as the embedder.
    missing: tuple[str, ...]
    #: Those of `shown` that bore on the question, rather than filled the room. They count as used.
    relevant: tuple[str, ...]

    def __str__(self) -> str:
        used = f"{self.tokens:,} of {self.budget:,} tokens{' (estimated)' * self.estimated}"
        summary = f"{used}, about {self.saved:,} saved, {len(self.shown)} recalled"
        return "\n- ".join([summary, *map(str, self.cut), *self.missing])


@dataclass(frozen=True)
class Context:
    """Memory for one question, as framed text. It is "" if there is nothing worth showing."""

    text: str
    tokens: int
    report: Report

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Prompt:
    """A conversation fitted to a budget. `tokens` covers the system prompt, `memory` and `messages`."""

    memory: str
    messages: list[Message]
    tokens: int
    report: Report


class Cuts:
    """Gathers cuts by kind and reason."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, Reason], list[str | None]] = {}
        self._tokens: dict[tuple[str, Reason], int] = {}

    def note(self, kind: str, reason: Reason, id: str | None, tokens: int = 0) -> None:
        self._ids.setdefault((kind, reason), []).append(id)
        self._tokens[kind, reason] = self._tokens.get((kind, reason), 0) + max(0, tokens)

    def gathered(self) -> tuple[Cut, ...]:
        return tuple(Cut(*key, tuple(ids), self._tokens[key]) for key, ids in self._ids.items())
