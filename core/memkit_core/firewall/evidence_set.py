"""The evidence for one answer: the recent conversation, and a way to search older turns."""

import math
import re
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from heapq import nlargest
from operator import itemgetter
from zoneinfo import ZoneInfo

from memkit_core.facts.fact import Fact
from memkit_core.firewall.evidence_index import EvidenceIndex
from memkit_core.firewall.rows import search_terms
from memkit_core.firewall.sources import Source
from memkit_core.language.cues import CLAIMS, CLAUSES
from memkit_core.lazy import lazy
from memkit_core.records import Record
from memkit_core.records.base import UNSTAMPED, Domains
from memkit_core.records.turns import ToolCall, Turn
from memkit_core.text.clauses import withdrawal_cue
from memkit_core.text.concepts import Words, words
from memkit_core.text.parsed import parse
from memkit_core.text.secrets.known_values import KnownSecrets
from memkit_core.text.sentences import is_question
from memkit_core.text.spans import Span
from memkit_core.text.tags import Tags
from memkit_core.turns.index import count_before
from memkit_core.turns.marks import Marks

#: The recent evidence has this many of the session's last turns, and of the last turns in any session.
_RECENT_TURNS, _RECENT_ELSEWHERE = 60, 6
_OLDER_TURNS = 8
LONGEST_TAGGED = 400
_LEADING_TURNS = 8
_SHORT_REPLY = 40
_LONGEST_WITHDRAWAL = 2000
#: Results are read whole if they are small, or if the others have at most this many characters in all.
_SMALL_RESULT, _READ_WHOLE = 4000, 24_000
#: Otherwise this many rows are read for a sentence, and this many for what was spoken of before it.
_MOST_ROWS = 8, 3
_NEARLY_AS_GOOD = 0.05
_KEPT_CHARACTERS = 100_000
_BYTES_PER_CHARACTER = 60


class SourceCache:
    """A view's cache of the sources that were used last, so that each is parsed only once."""

    def __init__(self) -> None:
        self._sources: OrderedDict[object, Source] = OrderedDict()
        self._characters = 0
        #: These are the records that promotion makes of each of the latest turns, by the turn's id.
        self.extracted: dict[str, list[Record]] = {}

    @property
    def nbytes(self) -> int:
        return self._characters * _BYTES_PER_CHARACTER

    def get_or_add(self, source: Source) -> Source:
        """Return the cached equal of a source, or cache it without the topics of its withdrawals."""
        place = source.kind, source.id, source.order, source.at.date()
        key = *place, source.text, source.about, tuple(source.known_secrets)
        found = self._sources.pop(key, None)
        self._sources[key] = source = found or _without(source, _withdrawal_topics(source))
        self._characters += 0 if found else len(source.text) + 20
        while self._characters > _KEPT_CHARACTERS and len(self._sources) > 2 * _RECENT_TURNS:
            self._characters -= len(self._sources.popitem(last=False)[1].text) + 20
        return source


@dataclass
class EvidenceSet:
    """Everything that one answer may be checked against. Each property is worked out on first use."""

    #: The index of the user's own log comes first, and those of shared spaces follow.
    indexes: Sequence[EvidenceIndex]
    source_cache: SourceCache
    #: This returns every version of the facts that share words with a text.
    facts: Callable[[str], list[Fact]]
    #: This returns the whole text of a turn of which views hold only the start.
    full_text: Callable[[Turn], str]
    session: str
    domains: Domains
    now: datetime
    #: Only what stands before this position of the user's log counts as evidence.
    before: float
    #: This is the session's state, as JSON.
    state: str
    #: These turns belong to the current run, and are not stored yet.
    pending: Sequence[Turn]
    #: This returns the withdrawals that the background has not stored yet.
    withdrawals: Callable[[], Marks]
    #: These two run the learned tagger on the user's words, and on a sentence of the assistant's.
    tag: Callable[[str], Tags]
    tag_answer: Callable[[str], Tags]
    system: str = ""
    documents: Sequence[str] = ()
    #: If large results are cut to the rows that one sentence is about, this is the evidence without cuts.
    whole: "EvidenceSet | None" = None
    #: These are the search terms of that sentence, and those of what was spoken of before it.
    topics: Sequence[Sequence[str]] = ()
    _older: dict[tuple[str, ...], list[Source]] = field(default_factory=dict)

    def about(self, sentence: str, earlier: str) -> "EvidenceSet":
        """Return the evidence for one sentence, in which large results have only the rows that match it."""
        if not self._has_large_results:
            return self
        return replace(self, whole=self, topics=[search_terms(sentence), search_terms(earlier)], _older={})

    @lazy
    def _has_large_results(self) -> bool:
        if not self.documents and all(turn.role != "tool" for turn in self.conversation + self._elsewhere):
            return False  # The recent turns need not be read.
        return sum(len(source.text) for source in self.recent if _may_be_cut(source)) > _READ_WHOLE

    @lazy
    def _elsewhere(self) -> list[Turn]:
        latest = self._last_visible(self.indexes[0].evidence_turns, _RECENT_ELSEWHERE)
        return [turn for turn in latest if turn.session != self.session]

    @lazy
    def conversation(self) -> list[Turn]:
        if self.whole:
            return self.whole.conversation
        turns = self.indexes[0].sessions.get(self.session, [])
        stored = self._last_visible(turns, _RECENT_TURNS)
        # A system prompt holds however long the conversation has become.
        opening = [t for t in self._last_visible(turns[:1], 1) if t.role == "system" and t not in stored[:1]]
        return [turn for turn in [*opening, *stored, *self.pending] if turn.text or turn.tool_calls]

    @lazy
    def questions(self) -> list[str]:
        """Return the user's last two messages, latest first, or one empty text if there are none."""
        return [turn.text[-1000:] for turn in reversed(self.conversation) if turn.role == "user"][:2] or [""]

    @lazy
    def asks_arithmetic(self) -> bool:
        return any(map(str.isdigit, self.questions[0])) and CLAIMS.ASKS_ARITHMETIC.is_in(self.questions[0])

    @lazy
    def recent(self) -> list[Source]:
        """Return the sources that need no search, latest first.

        They are the last turns other than the assistant's, the system prompt, the state and the documents.
        """
        if self.whole:
            return self._cut(self.whole.recent)
        turns = self.conversation
        tools = {call.id: call.name for turn in turns for call in turn.tool_calls}
        found = [
            self._source(turn, tools.get(turn.tool_call_id or "") or self._context(turn, turns[:n]))
            for n, turn in enumerate(turns)
            if turn.role != "assistant"
        ]
        given = [("system", self.system, -1.0), ("fact", self.state, math.inf)]
        given += [("document", document, math.inf) for document in self.documents]
        sources = (Source(kind, text, self.now, order) for kind, text, order in given if text)
        found += map(self.source_cache.get_or_add, sources)
        return sorted([*found, *map(self._source, self._elsewhere)], key=lambda source: -source.order)

    @lazy
    def results(self) -> list[Source]:
        """Return the tool results and the documents of this conversation, latest first."""
        if not self.documents and all(turn.role != "tool" for turn in self.conversation):
            return []
        own_ids = {None, *(turn.id for turn in self.conversation)}
        return [s for s in self.recent if s.kind in ("tool", "document") and s.id in own_ids]

    @lazy
    def system_prompts(self) -> list[Source]:
        """Return the system prompts, whether they were passed in or stored."""
        given = self.system or any(turn.role == "system" for turn in self.conversation)
        return [source for source in self.recent if source.kind == "system"] if given else []

    @lazy
    def new_results(self) -> list[Source]:
        """Return the results that arrived after the user last spoke."""
        asked = max((turn.position for turn in self.conversation if turn.role == "user"), default=-1)
        return [source for source in self.results if source.order > asked]

    @lazy
    def result_words(self) -> Words:
        """Return the words of the results, and of the turns that led up to them."""
        last = self.results[0].order if self.results else -1
        texts = [t.text[:500] for t in self.conversation if t.position < last and t.role != "tool"]
        return frozenset(words(" ".join(texts[-_LEADING_TURNS:]))).union(*(s.words for s in self.results))

    @lazy
    def answer_numbers(self) -> list[float]:
        """Return the numbers in the assistant's last turns, latest first."""
        answers = [turn.text[-3000:] for turn in self.conversation if turn.role == "assistant"]
        text = " ".join(answers[-_LEADING_TURNS:]).replace(",", "")
        return [float(n) for n in reversed(re.findall(r"\d{1,15}(?:\.\d+)?", text))]

    def tags_of(self, source: Source) -> Tags:
        """Return the tagger's reading of the start of one of the user's turns."""
        return self.tag(source.text[:LONGEST_TAGGED])

    def held_terms(self, source: Source, least: float) -> frozenset[str]:
        """Return the terms of a user's turn that have at least this chance of holding for them."""
        return self.tags_of(source).terms("holds", least, source.text)

    def are_consecutive(self, first: Source, second: Source) -> bool:
        """Tell whether only the assistant spoke between two of the user's turns."""
        turns = self.indexes[0].evidence_turns
        return count_before(turns, second.order) - count_before(turns, first.order) == 1

    def secrets_in(self, text: str) -> list[str]:
        """Return the values in a text that the user's turns have shown to be secrets."""
        values = self.indexes[0].secrets.values
        return [
            value
            for known in (values, self._pending_secrets)
            if known
            for value in sorted(known.within(text))
        ]

    @lazy
    def _pending_secrets(self) -> KnownSecrets:
        return KnownSecrets(
            [value for turn in self.pending if turn.role != "assistant" for value in turn.secrets or ()]
        )

    def older(self, spellings: Sequence[str]) -> list[Source]:
        """Return the older turns, of any session or shared space, that best match these spellings."""
        key = tuple(spellings)
        if key not in self._older and self.whole:
            self._older[key] = self._cut(self.whole.older(spellings))
        elif key not in self._older:
            own, *shared = self.indexes
            turns = own.search(spellings, self.before, lambda t: t.domains <= self.domains, _OLDER_TURNS)
            recent_ids = {source.id for source in self.recent}
            found = [self._source(t, self._context_in_session(t)) for t in turns if t.id not in recent_ids]
            for index in shared:
                turns = index.search(spellings, math.inf, lambda turn: not turn.domains, _OLDER_TURNS)
                found += [self._source(turn, index=index) for turn in turns]
            self._older[key] = found
        return self._older[key]

    def source_of(self, turn: Turn, log_number: int = 0) -> Source:
        """Return any turn as a source. Its log is the user's own, or else that of a shared space."""
        if log_number:
            return self._source(turn, index=self.indexes[log_number])
        return self._source(turn, "" if turn.recorded == UNSTAMPED else self._context_in_session(turn))

    def calls_before(self, result: Source) -> tuple[Sequence[ToolCall], Sequence[ToolCall]]:
        """Return the calls that a tool's result may answer, and all the calls in the turns before it."""
        index = self.indexes[0]
        stored = index.evidence_turns[count_before(index.evidence_turns, result.order) :][:1]
        turn = next((t for t in [*self.pending, *stored] if t.position == result.order), None)
        if turn is None:
            return (), ()
        session = index.sessions.get(turn.session, [])
        end = count_before(session, turn.position)
        before = [*session[max(0, end - _RECENT_TURNS) : end], *self.pending]
        made = [t.tool_calls for t in before if t.tool_calls and t.position < turn.position]
        calls = [call for each in made for call in each]
        own = [call for call in calls if call.id == turn.tool_call_id][-1:]
        return own or (made[-1] if made else ()), calls

    def _cut(self, sources: Sequence[Source]) -> list[Source]:
        """Return the sources with only the best rows of the large ones. Later sources win ties."""
        kept: dict[Source, set[int]] = {source: set() for source in sources if _may_be_cut(source)}
        for terms, most in zip(self.topics, _MOST_ROWS, strict=True):
            scored = ((n, source, row) for source in kept for row, n in source.rows.scores(terms).items())
            for score, source, row in (best := nlargest(most, scored, key=itemgetter(0))):
                if score >= best[0][0] * _NEARLY_AS_GOOD:
                    kept[source].add(row)
        return [source.with_rows(kept[source]) if source in kept else source for source in sources]

    def _last_visible(self, turns: Sequence[Turn], count: int) -> list[Turn]:
        end = count_before(turns, self.before)
        return [turn for turn in turns[max(0, end - count) : end] if turn.domains <= self.domains]

    def _context_in_session(self, turn: Turn) -> str:
        turns = self.indexes[0].sessions[turn.session]
        end = count_before(turns, turn.position)
        return self._context(turn, turns[max(0, end - 2) : end])

    def _context(self, turn: Turn, earlier: Sequence[Turn]) -> str:
        """Return what gives a turn its meaning: the name of its tool, or the question before a bare "34"."""
        if turn.role == "tool":
            return turn.name or ""
        if (
            not earlier
            or len(turn.text) > _SHORT_REPLY
            or not (previous := earlier[-1]).domains <= self.domains
        ):
            return ""
        asked = previous.role == "assistant" and is_question(previous.text)
        # A question about words that were then withdrawn may repeat them.
        return previous.text[-100:] if asked and not any(map(self._withdrawn, earlier[-2:])) else ""

    def _withdrawn(self, turn: Turn, index: EvidenceIndex | None = None) -> list[Span]:
        all_marks = (index or self.indexes[0]).marks, self.withdrawals()
        return [span for marks in all_marks for span in marks.spans(turn, "withdrawn", self.domains)]

    def _source(self, turn: Turn, about: str = "", index: EvidenceIndex | None = None) -> Source:
        """Return the turn as a source, with spaces in place of the words that were withdrawn."""
        text = self.full_text(turn) if turn.overflow else turn.text
        failed = turn.failed or (turn.role == "tool" and CLAIMS.FAILURE.is_in(text[:200]))
        at = turn.at.astimezone(ZoneInfo(turn.zone))
        order = -1 if index else turn.position
        stored_id = None if turn.recorded == UNSTAMPED else turn.id
        secrets = self.secrets_in(text) if turn.secrets is None or turn.overflow else turn.secrets
        source = Source(turn.role, text, at, order, stored_id, about, failed, secrets)
        return self.source_cache.get_or_add(_without(source, self._withdrawn(turn, index)))


def _may_be_cut(source: Source) -> bool:
    return source.kind in ("tool", "document") and len(source.text) > _SMALL_RESULT


def _without(source: Source, spans: Sequence[Span]) -> Source:
    """Return a source with spaces in place of these withdrawn spans."""
    text = source.text
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    withdrawn = [*source.withdrawn, *(source.text[start:end] for start, end in spans)]
    return replace(source, text=text, withdrawn=withdrawn) if spans else source


def _withdrawal_topics(source: Source) -> list[Span]:
    """Return the spans that name what the user takes back, as "diabetes" does in a request to forget it."""
    if source.kind != "user":
        return []
    parsed, spans = parse(source.text[:_LONGEST_WITHDRAWAL]), []
    for n, clause in enumerate(parsed.clauses):
        if clause.stance != "withdrawal":
            continue
        if n and CLAUSES.ABOUT.match((before := parsed.clauses[n - 1]).lower):
            spans.append((before.start, before.end))
        if not withdrawal_cue(clause.lower):
            # The request itself stays, so that a judge can tell what the answer replies to.
            cue = CLAUSES.WITHDRAWAL_OF.search(parsed.lower, clause.start, clause.end)
            spans.append((cue.end() if cue else clause.start, clause.end))
    return spans
