"""The working context: which sections it has, in what order, and how much each may take."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from memkit_core.experience.wording import sentences
from memkit_core.facts.briefing import Briefing
from memkit_core.facts.lines import Line
from memkit_core.packing.block import Bullet, Item, Section
from memkit_core.packing.quotes import Quote, caution
from memkit_core.records.turns import Message, Spans

_FACT_SLOTS, _PROCEDURE_SLOTS, _NOTE_SLOTS = 6, 3, 3


class _Digest(Bullet):
    """A summary, of which the first lines are better than nothing."""

    __slots__ = ()

    def excerpt(self, characters: int) -> str:
        return self.text()[: characters + 1].rpartition("\n")[0]


@dataclass(frozen=True)
class Recollection:
    """All that memory has for one question."""

    briefing: Briefing
    state: Sequence[Line]
    #: Best first.
    quotes: Sequence[Quote]
    #: The unverified spans of those of these answers that are stored, by id.
    unverified: Callable[[Sequence[Message]], dict[str, Spans]]
    #: Turns that the prompt holds in any case.
    known: Collection[str]
    #: The sentences on what recall had to do without.
    missing: tuple[str, ...]
    episodes: Sequence[Line]
    procedures: Sequence[Line]
    notes: Sequence[Line]
    #: The summaries of these turns of the conversation; None if it has no summary.
    summaries: Callable[[Collection[str | None]], list[Line]] | None

    def sections(self, shown: Sequence[Message], summaries: Sequence[Line] = ()) -> list[Section]:
        """What is worth adding to a prompt that shows these messages."""
        known = {*self.known, *(message.id for message in shown if message.id)}
        return [
            _lines("fact", self.briefing.core, known, share=0.5),
            _lines("state", self.state, known, share=0.4),
            _lines("conflict", self.briefing.conflicts, (), share=0.4),
            self._cautions(shown),
            _lines("fact", self.briefing.facts, known, share=0.4, slots=_FACT_SLOTS),
            _lines("procedure", self.procedures, (), share=0.3, slots=_PROCEDURE_SLOTS),
            _lines("episode", self.episodes, (), share=0.4),
            _lines("note", self.notes, known, share=0.2, slots=_NOTE_SLOTS),
            Section(
                "summary",
                [_Digest(s.id, s.score, s.heading, s.text, n) for n, s in enumerate(summaries)],
                0.4,
            ),
            self._turns(shown, known),
        ]

    def _cautions(self, shown: Sequence[Message]) -> Section:
        """What is wrong with the answers in the prompt's own history, where they stand unedited."""
        answers = [message for message in shown if message.role == "assistant"]
        unverified = self.unverified(answers) if answers else {}
        items = [
            Bullet(answer.id or "", n / len(answers), "Answers in this conversation:", text, n)
            for n, answer in enumerate(answers, 1)
            if (text := caution(answer, unverified.get(answer.id or "")))
        ]
        return Section("caution", items, share=0.3)

    def _turns(self, shown: Sequence[Message], known: Collection[str]) -> Section:
        # An app that keeps its own thread may pass messages without their ids.
        texts = {(message.role, message.text) for message in shown if message.text}
        fresh: dict[object, Quote] = {}
        repeats = []
        merged = {id_: note.id for note in self.notes for id_ in note.turns}
        for quote in self.quotes:
            turn = quote.turn
            # The same words on another day may be other news.
            said: object = turn.role, turn.name, turn.text, turn.tool_calls, turn.at.date()
            if turn.id in merged and len(list(sentences(turn))) == 1:
                said = merged[turn.id]  # The note and one wording stand for them all.
            if turn.id in known or (turn.role, turn.text) in texts or said in fresh:
                repeats.append(quote)
            else:
                fresh[said] = quote
        return Section("turn", list(fresh.values()), repeats=repeats)


def _lines(
    kind: str, lines: Sequence[Line], known: Collection[str], share: float, slots: int | None = None
) -> Section:
    fresh: list[Item] = []
    repeats: list[Item] = []
    for n, line in enumerate(lines):
        said = line.turns and all(turn in known for turn in line.turns)
        (repeats if said else fresh).append(Bullet(line.id, line.score, line.heading, line.text, n))
    return Section(kind, fresh, share, slots, repeats)
