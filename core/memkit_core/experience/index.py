"""Indexes one log's episodes, tool runs, notes and summaries, and knows which of them are still valid."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from memkit_core.records.base import Domains, Record
from memkit_core.records.experience import Episode, Note, Summary, SummaryRewrite, ToolRun
from memkit_core.records.state import SessionEvent
from memkit_core.records.turns import Mark
from memkit_core.text.terms import topic_terms
from memkit_core.turns.index import OnTurns, Turns

_BYTES_PER_RECORD = 200
_KEPT_TREES = 64


class ExperienceIndex(OnTurns):
    """The part of a view that holds its episodes, tool runs, notes and summaries, in every domain."""

    kinds = Episode, Note, SummaryRewrite, ToolRun, Summary, Mark, SessionEvent

    def __init__(self, turns: Turns) -> None:
        super().__init__(turns)
        self.nbytes = 0
        self.marks = turns.marks
        #: The evidence is filed under the id of the turn that it came from.
        self.evidence = turns.evidence
        #: This maps the id of a summary to the chat model's rewrite of it.
        self.rewrites: dict[str, str] = {}
        #: This maps each session to the log position at which it ended, or to 0 if it was resumed.
        self.ended: dict[str, int] = {}
        #: The app recorded these episodes itself, so they come from no turn.
        self.recorded: list[Episode] = []
        self._episodes: list[Episode] = []
        self._runs: dict[str, ToolRun] = {}
        self._notes: dict[tuple[str, Domains], Note] = {}
        self._summaries: dict[str, list[Summary]] = defaultdict(list)
        self._trees: dict[str, SummaryTree] = {}
        self._terms: dict[str, frozenset[str]] = {}

    def extend(self, records: Sequence[Record], /) -> None:
        self.nbytes += len(records) * _BYTES_PER_RECORD
        for record in records:
            match record:
                case Episode():
                    self._episodes.append(record)
                    self.recorded += [] if record.parents else [record]
                case ToolRun():
                    # A later record of the same run replaces the first, since the user may have rejected the
                    # result.
                    self._runs[record.parents[0]] = record
                case Summary():
                    self._summaries[record.session].append(record)
                    self._trees.pop(record.session, None)
                case SummaryRewrite():
                    self.rewrites[record.parents[0]] = record.text
                case Note():
                    self._notes[record.about, record.domains] = record
                case SessionEvent():
                    self.ended[record.session] = 0 if record.event == "resumed" else record.position
                case Mark():
                    self._trees.pop(record.session, None)

    def episodes(self, domains: Domains) -> list[Episode]:
        """Return the episodes that these domains may see and that were not withdrawn, oldest first."""
        found = (e for e in self._episodes if e.domains <= domains and not self.marks.withdraws(e, domains))
        return sorted(found, key=lambda episode: episode.at)

    def runs(self, domains: Domains) -> list[ToolRun]:
        return [
            r for r in self._runs.values() if r.domains <= domains and not self.marks.withdraws(r, domains)
        ]

    def notes(self, domains: Domains) -> list[Note]:
        return [note for note in self._notes.values() if note.domains <= domains and self._is_current(note)]

    def summary_tree(self, session: str) -> "SummaryTree":
        if session not in self._summaries:
            return SummaryTree([])
        if session not in self._trees:
            if len(self._trees) >= _KEPT_TREES:
                del self._trees[next(iter(self._trees))]
            self._trees[session] = SummaryTree(list(filter(self._is_current, self._summaries[session])))
        return self._trees[session]

    def text(self, summary: Summary) -> str:
        return self.rewrites.get(summary.id) or summary.text

    def terms(self, record: Episode | ToolRun | Note) -> frozenset[str]:
        if record.id not in self._terms:
            self._terms[record.id] = topic_terms(record.text)
        return self._terms[record.id]

    def _is_current(self, record: Summary | Note) -> bool:
        """Return whether none of the record's turns has been marked since the record was made."""
        return all(marks[-1].position <= record.seen for marks in map(self.marks.on, record.parents) if marks)


class SummaryTree:
    """One session's summaries, as trees whose leaves were made from turns."""

    def __init__(self, summaries: Sequence[Summary]) -> None:
        self._by_id = {summary.id: summary for summary in summaries}
        #: `covered` holds the ids of the summarised turns, and `roots` holds the fewest summaries that cover
        #: them, oldest first.
        self.covered: set[str] = set()
        self.roots: list[Summary] = []
        for summary in sorted(summaries, key=lambda summary: (-len(summary.parents), -summary.position)):
            if self.covered.isdisjoint(summary.parents):
                self.covered.update(summary.parents)
                self.roots.append(summary)
        self.roots.sort(key=lambda summary: (summary.at, summary.seen))

    def parts(self, summary: Summary) -> list[Summary]:
        """Return the summaries that this one condenses, or none if any of them is gone."""
        found = [self._by_id[id_] for id_ in summary.parts if id_ in self._by_id]
        return found if len(found) == len(summary.parts) else []

    def covering(self, turns: set[str | None], among: Sequence[Summary] | None = None) -> Iterator[Summary]:
        """Yield the summaries at least half of whose turns are among these, latest first."""
        for summary in reversed(self.roots if among is None else among):
            shared = len(turns.intersection(summary.parents))
            if 2 * shared >= len(summary.parents):
                yield summary
            elif shared:
                yield from self.covering(turns, self.parts(summary))
