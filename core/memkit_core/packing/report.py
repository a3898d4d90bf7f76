"""What the packer hands back: the text or messages, and an account of what was left out."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from memkit_core.errors import MemkitError
from memkit_core.facts.fact import Fact
from memkit_core.packing.request import Part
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
    "unrelated",
]

_WORDS: dict[Reason, str] = {
    "whitespace": "stripped of redundant whitespace",
    "old": "left out as old history, to make room",
    "summarised": "left out as old history, and shown in summary",
    "shortened": "shortened, with a marker",
    "unpaired": "left out as a tool result without its call",
    "unanswered": "given a stand-in for a tool result that never came",
    "excerpted": "too long to fit, and shown in part",
    "repeated": "left out as already shown",
    "no room": "left out as worth less than what filled the budget",
    "no slot": "left out as worth less than what filled the slots",
    "unrelated": "left out as having too little to do with the question",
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
    #: What a prompt costs in full-price tokens at a provider that caches, and what the whole history would.
    cost: int = 0
    whole_cost: int = 0
    #: The ids of the conversation's messages that the prompt holds.
    kept: tuple[str, ...] = field(default=(), repr=False)
    #: The ids of the turns that were edited or regenerated away, and so are never recalled.
    withdrawn: tuple[str, ...] = field(default=(), repr=False)

    def why(self, what: str | Fact) -> str:
        """A sentence on what became of a fact, or of the turn or other record that has this id."""
        if isinstance(what, Fact) and what.until is not None:
            return f"It is not shown as a fact, because it is {what.status}."
        ids = {citation.id for citation in what.evidence} if isinstance(what, Fact) else {what}
        said = {citation.turn for citation in what.evidence} if isinstance(what, Fact) else ids
        fates = [_WORDS[cut.reason] for cut in self.cut if not ids.isdisjoint(cut.ids)]
        if not ids.isdisjoint(self.shown):
            fates.append("shown in memory")
        elif not ids.isdisjoint(self.kept):
            fates.append("kept in the history")
        elif not said.isdisjoint(self.withdrawn):
            fates.append("withdrawn, by an edit or a new answer")
        elif not fates:
            return "It is not among the best matches for the question, or this session cannot see it."
        return f"It was {', and '.join(dict.fromkeys(fates))}."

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

    #: Every block of memory that the prompt holds.
    memory: str
    #: The conversation alone.
    messages: list[Message]
    tokens: int
    report: Report
    #: The two together, with each block in its place. Send these, so that each request extends the last.
    parts: list[Part] = field(repr=False)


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
