"""The background steps that extract facts from turns without a chat model."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from heapq import nlargest

from memkit_core.engine import Engine
from memkit_core.errors import UnavailableError
from memkit_core.extraction.doubts import (
    changed_topic,
    doubted_by,
    may_be_on,
    may_tell_of_change,
    words_that_may_end,
)
from memkit_core.extraction.gate import is_withdrawn
from memkit_core.extraction.history import AnalysedTurn, TurnHistory, TurnReader, may_state_or_withdraw
from memkit_core.extraction.tagged import (
    TaggedSentence,
    Tagger,
    implausible,
    is_latin,
    picked_from,
    tagged_sentences,
)
from memkit_core.extraction.to_evidence import (
    RULE_CONFIDENCE,
    TAGGER_CONFIDENCE,
    as_evidence,
    evidence_against,
    misreading,
    tool_name,
)
from memkit_core.extraction.withdrawals import all_withdrawals, withdrawals_around
from memkit_core.facts.evidence import from_tool
from memkit_core.facts.fact import Fact
from memkit_core.facts.index import FactIndex
from memkit_core.facts.known import StoredEvidence
from memkit_core.facts.ordering import EvidenceOrder
from memkit_core.facts.policy import FactPolicy
from memkit_core.facts.reads import with_quotes
from memkit_core.facts.vocabulary import KNOWN
from memkit_core.log.first_use import is_used, note_use
from memkit_core.log.log import Log
from memkit_core.models import tagger
from memkit_core.models.local import DEFAULT_MODEL, local_embedder
from memkit_core.models.second_core import map_on_two_cores
from memkit_core.pacing import yield_to_requests, yielding
from memkit_core.recall.usage import UsageStats
from memkit_core.records import Record
from memkit_core.records.facts import Evidence
from memkit_core.records.turns import Spans, Turn
from memkit_core.text.spans import overlaps
from memkit_core.text.tags import Tags
from memkit_core.transcript.remnants import is_remnant
from memkit_core.turns.marks import Marks

logger = logging.getLogger("memkit")

#: A sentence is compared with this many of the latest facts that it may change.
_MOST_COMPARED = 20


class YieldingReader(TurnReader):
    """The reader for background work, which lets requests go first before it reads each turn."""

    def read(self, turn: Turn) -> AnalysedTurn:
        yield_to_requests()
        return super().read(turn)


def extract_by_rules(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    """Mark what the user took back, and extract the evidence that needs no model."""
    turns = whole_turns(records)
    user_turns = [turn for turn in turns if turn.role == "user"]
    results = [turn for turn in turns if turn.role == "tool" and engine.setting(FactPolicy).tools]
    if not results and not any(map(may_state_or_withdraw, yielding(user_turns))):
        return  # The user's history need not be loaded.
    reader = reader_of(engine, log)
    derived = read_by_rules(user_turns, reader)
    for turn in results:
        derived += from_tool(turn, tool_name(turn, reader.history), engine.setting(FactPolicy))
    yield in_order(engine, log, derived)


def read_by_rules(user_turns: Sequence[Turn], reader: TurnReader) -> list[Record]:
    """Return the marks and the evidence that the built-in extractor makes of a user's turns."""
    marks = withdrawals_around(user_turns, reader)
    withdrawn = Marks(marks)
    derived: list[Record] = [*marks]
    for analysed in map(reader.read, user_turns):
        derived += rule_evidence(analysed, withdrawn.spans(analysed.turn))
    return derived


def extract_by_tagger(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    """Add the tagger's notes and doubts, and cancel the rules' evidence that is implausible or outdated.

    This step has a stage of its own, so it also reads the turns that an earlier release stored.
    """
    turns = [turn for turn in whole_turns(records) if turn.role == "user"]
    if not turns:
        return
    reader = reader_of(engine, log)
    turns = [turn for turn in turns if turn.id not in reader.history.model_extractions]
    withdrawn, derived = all_withdrawals(turns, reader), list[Record]()

    def tagged(analysed: AnalysedTurn) -> tuple[AnalysedTurn, Tagger, list[TaggedSentence]]:
        yield_to_requests()
        tag = _tagger_for(engine, analysed.text)
        return analysed, tag, tagged_sentences(analysed, withdrawn.spans(analysed.turn), tag)

    # Only the embedder's part of tagging runs outside Python for long enough to gain from a second core.
    map_turns = map_on_two_cores if _has_default_embedder(engine) else map
    for analysed, tag, sentences in yielding(map_turns(tagged, list(map(reader.read, turns)))):
        by_rules = rule_evidence(analysed, withdrawn.spans(analysed.turn))
        wrong = implausible(sentences, analysed) if engine.embedder else []
        right = [item for item in by_rules if item.span not in wrong]
        derived += [*by_rules, *overruled(engine, log, analysed, right, by_rules)]
        stated = [statement for statement in analysed.statements if statement.span not in wrong]
        picked = picked_from(sentences, analysed, stated) if engine.embedder else []
        derived += (added := [as_evidence(statement, analysed, TAGGER_CONFIDENCE) for statement in picked])
        for sentence in filter(may_tell_of_change, sentences):
            # The facts that it may change include those of the turns just before it.
            yield in_order(engine, log, derived)
            notes = [
                e.id for e in added if e.attribute == "note" and e.span and overlaps(e.span, [sentence.span])
            ]
            derived = [
                doubt
                for fact in doubted_by(sentence, stated, facts_before(engine, log, analysed, sentence), tag)
                for doubt in evidence_against(
                    fact, "doubt", analysed, sentence.span, TAGGER_CONFIDENCE, *notes
                )
            ]
    yield in_order(engine, log, derived)


def is_tagged_elsewhere(engine: Engine) -> bool:
    """Tell whether this process has no embedder, so that it need not wait for turns that another tags."""
    return not engine.embedder and is_used(engine.logs.store, "tagger")


def prepare_tagger(engine: Engine) -> None:
    """Wait for the default embedder, if the tagger is to use it. Without it the tagger still works."""
    if engine.embedder:
        note_use(engine.logs.store, "tagger")
    with suppress(UnavailableError):  # The stage that embeds reports this.
        if _has_default_embedder(engine):
            local_embedder(DEFAULT_MODEL).prepare()


def overruled(
    engine: Engine,
    log: Log,
    analysed: AnalysedTurn,
    right: Iterable[Evidence],
    by_rules: Iterable[Evidence],
    confidences: Sequence[float] = (RULE_CONFIDENCE,),
) -> list[Record]:
    """Return the records that cancel some extractors' evidence from a turn, except what is `right`.

    Each extractor gives all its evidence one confidence, so `confidences` says which extractors are meant.
    """
    with engine.views.of(log) as view:
        stored = view.part(TurnHistory).evidence.get(analysed.turn.id, ())
    read = {item.id: item for item in (*stored, *by_rules)}
    kept = {item.id for item in right}
    gone = [
        item
        for item in read.values()
        if item.confidence in confidences and item.source == analysed.speaker and item.id not in kept
    ]
    if not gone:
        return []
    with engine.views.of(log) as view:
        pinned = view.part(UsageStats).pinned
    withdrawn = analysed.reader.history.marks
    return [misreading(item) for item in gone if item.id not in pinned and not withdrawn.withdraws(item)]


def rule_evidence(analysed: AnalysedTurn, withdrawn: Spans) -> list[Evidence]:
    # The gate passes every turn that has a statement left, so it need not be applied here.
    kept = [each for each in analysed.statements if not is_withdrawn(each.span[0], withdrawn)]
    return [as_evidence(statement, analysed, RULE_CONFIDENCE) for statement in kept]


def facts_before(engine: Engine, log: Log, analysed: AnalysedTurn, sentence: TaggedSentence) -> list[Fact]:
    """Return the speaker's current facts from before a turn that a sentence may change, latest first."""
    turn, words, topic = analysed.turn, words_that_may_end(sentence), changed_topic(sentence)
    with engine.views.of(log) as view:
        known = view.part(StoredEvidence).facts_now(engine.setting(FactPolicy), turn.domains, engine.now())
        index, own = known.updated_index(FactIndex), known.entity(analysed.speaker)
        slots = index.slots(words).union((own, name) for name in KNOWN & known.entities.get(own, {}).keys())
        facts = (
            fact
            for slot in sorted(slots)
            for indexed in index.current_about(known, slot, words, topic)
            if (fact := indexed.fact) and (indexed.words & words or (topic and may_be_on(topic, fact)))
            if fact.status == "current" and analysed.speaker in fact.sources
            if fact.confirmed <= turn.at and all(cited.turn != turn.id for cited in fact.support)
        )
        return with_quotes(view, nlargest(_MOST_COMPARED, facts, key=lambda fact: fact.confirmed))


def _has_default_embedder(engine: Engine) -> bool:
    return engine.embedder is not None and engine.embedder is local_embedder(DEFAULT_MODEL)


def _tagger_for(engine: Engine, text: str) -> Tagger:
    """Return the best tagger for a text. The default embedder helps only with the Latin script."""

    def with_vectors(text: str) -> Tags:
        try:
            return tagger.tag(text, local_embedder(DEFAULT_MODEL).token_vectors)
        except UnavailableError as error:
            logger.debug("the tagger reads without the embedder: %s", error)
            return tagger.tag(text)

    return with_vectors if is_latin(text) and _has_default_embedder(engine) else tagger.tag


def whole_turns(records: Sequence[Record]) -> list[Turn]:
    """Return the turns, except partly erased ones, whose facts were kept and whose text could be misread."""
    return [record for record in records if isinstance(record, Turn) and not is_remnant(record.id)]


def in_order(engine: Engine, log: Log, derived: Sequence[Record]) -> list[Record]:
    if not any(isinstance(record, Evidence) for record in derived):
        return list(derived)
    with engine.views.of(log) as view:
        return list(view.part(EvidenceOrder).in_order(derived, view.by_id))


def reader_of(engine: Engine, log: Log) -> TurnReader:
    with engine.views.of(log) as view:
        return YieldingReader(view.part(TurnHistory))
