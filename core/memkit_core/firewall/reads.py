"""The gathering of the evidence that an answer is checked against, for `verify()` and stored answers."""

import json
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache, lru_cache, partial
from itertools import chain, groupby
from typing import Any
from zoneinfo import ZoneInfo

import msgspec

from memkit_core.engine import Engine
from memkit_core.errors import MemkitError, describe
from memkit_core.extraction.history import TurnReader, may_state_or_withdraw
from memkit_core.extraction.steps import extract_by_rules, in_order, read_by_rules, reader_of
from memkit_core.facts.fact import Fact
from memkit_core.facts.known import StoredEvidence
from memkit_core.facts.policy import FactPolicy
from memkit_core.facts.reads import context_facts
from memkit_core.firewall.call_arguments import Schema
from memkit_core.firewall.call_check import call_claims, call_verification
from memkit_core.firewall.checker import Checker, may_claim
from memkit_core.firewall.evidence_index import EvidenceIndex
from memkit_core.firewall.evidence_set import EvidenceSet, SourceCache
from memkit_core.firewall.model_calls import entailment_for_one_answer, judge_answer, judge_model
from memkit_core.firewall.policy import Firewall, Policy
from memkit_core.firewall.relevant_facts import fact_versions, known_before
from memkit_core.firewall.screen import Screen
from memkit_core.firewall.sources import Source
from memkit_core.firewall.unstored import history_with, with_secrets
from memkit_core.firewall.verdicts import UnverifiedError, Verification
from memkit_core.log.checks import read_note, write_note
from memkit_core.log.log import Log, segment_of
from memkit_core.log.views import consistent_reads
from memkit_core.models import tagger
from memkit_core.models.deadline import in_background
from memkit_core.pacing import yield_to_requests, yielding
from memkit_core.recall.filters import Filters
from memkit_core.recall.ranking import RankedTurn
from memkit_core.recall.reads import TurnSearch, read_query
from memkit_core.records import Record
from memkit_core.records.audit import AuditEvent
from memkit_core.records.base import Domains, derived_id, new_id
from memkit_core.records.firewall import CheckNote
from memkit_core.records.turns import Mark, Spans, Turn
from memkit_core.scope import SessionScope
from memkit_core.state.timeline import Timelines
from memkit_core.telemetry import observed
from memkit_core.text.frame import without_frames
from memkit_core.text.indexable import reasoning_length
from memkit_core.text.sentences import bare_sentences, sentences
from memkit_core.text.tags import Tags
from memkit_core.transcript.messages import MessageLike, as_message, as_turn
from memkit_core.transcript.reads import erased_turns
from memkit_core.turns.index import position
from memkit_core.turns.marks import Marks

logger = logging.getLogger("memkit")

#: This many of the latest turns may still be waiting for promotion.
_UNEXTRACTED = 30
#: The background is behind if an answer has been due for this many seconds.
_LATE = 3.0
#: A turn that is not stored gets a position from here on, which is past every position of a log.
_UNSTORED = 1 << 50
#: For a judge, an answer is searched for in at most this many parts, each of which finds this many turns.
_MOST_QUERIES, _TURNS_PER_QUERY = 4, 6
#: A judge is also shown this many of the last turns, whatever they are about.
_LATEST_TURNS = 6
_LONGEST_LEAD = 300
_KEPT_TAGS, _BYTES_PER_TAGS = 256, 4000


class _TagCache:
    """A view's cache of what the tagger read last, since one answer after another rests on the same words."""

    def __init__(self) -> None:
        self.tag = lru_cache(_KEPT_TAGS)(_tag)

    @property
    def nbytes(self) -> int:
        return self.tag.cache_info().currsize * _BYTES_PER_TAGS


def _tag(text: str) -> Tags:
    yield_to_requests()
    return tagger.tag(text)


def open_screen(
    scope: SessionScope,
    system: str,
    documents: list[str],
    messages: Iterable[MessageLike],
    firewall: Firewall,
) -> Screen:
    """Gather what the session may see, and return the screen that checks one answer against it."""
    started = time.perf_counter()
    evidence = _session_evidence(scope, system, documents, messages)
    entailment = entailment_for_one_answer(firewall.entailment) if firewall.entailment else None
    judge = None
    if firewall.llm is not None:
        model = judge_model(scope.engine, firewall.llm)
        judge = partial(judge_answer, model, evidence, partial(_recall, scope, evidence))
    audit = partial(_audit, scope, firewall.policy, time.perf_counter() - started)
    return Screen(
        lambda: Checker(evidence, firewall.rules, entailment).check,
        firewall,
        audit,
        evidence.questions[0],
        judge,
    )


def verify_call(
    scope: SessionScope,
    tool: str,
    arguments: Mapping[str, Any],
    schema: Schema,
    system: str,
    documents: list[str],
    messages: Iterable[MessageLike],
    firewall: Firewall,
) -> Verification:
    """Check the ids and amounts of a tool call against what the session may see, and apply the policy."""
    started = time.perf_counter()
    evidence = _session_evidence(scope, system, documents, messages)
    claims = call_claims(evidence, tool, arguments, schema)
    result = call_verification(tool, claims, firewall, evidence.questions[0])
    _audit(scope, firewall.policy, 0, result, time.perf_counter() - started)
    if firewall.policy == "raise" and not result.ok:
        raise UnverifiedError(result)
    return result


def unverified_spans(scope: SessionScope, turns: Sequence[Turn]) -> dict[str, Spans]:
    """Return the refused spans of the answers among these turns, checking any that the background has not."""
    answers = [turn for turn in turns if turn.role == "assistant"]
    found = {turn.id: turn.unverified for turn in answers if turn.unverified}
    if unknown := [turn for turn in answers if needs_check(scope.engine, turn)]:
        with scope.view() as view:
            index = view.part(EvidenceIndex)
            unknown = [turn for turn in unknown if view.by_id.get(turn.id) == turn]
            # Later turns are no evidence for an answer, but any other record may change its verdict.
            state = view.head.generation, len(view.by_id) - len(view.turns.all)
        new = [t for t in unknown if not index.has_checked(t) and t.position not in index.checked_early]
        for segment, some in groupby(sorted(new, key=position), lambda turn: segment_of(turn.position)):
            index.checked_early |= _check_early(scope, [*some], segment, state, index.notes)
        for turn in unknown:
            stored = index.marks.spans(turn, "unverified", scope.domains)
            if spans := stored or index.checked_early.get(turn.position):
                found[turn.id] = spans
    return found


def _check_early(
    scope: SessionScope,
    answers: Sequence[Turn],
    segment: int,
    state: tuple[int, int],
    notes: dict[int, CheckNote],
) -> dict[int, Spans]:
    """Return the refused spans of one segment's answers by position, shared with other processes if late."""
    engine, log, rules = scope.engine, scope.log, scope.engine.setting(Firewall).rules

    def checked(turns: Iterable[Turn]) -> dict[int, Spans]:
        return {turn.position: refused_spans(engine, log, turn, is_extracted=False) for turn in turns}

    waited = (engine.now() - answers[0].recorded).total_seconds() - engine.confirmation_window
    # Nothing shows whether a rule's function is the same in another process.
    if waited < _LATE or any(callable(rule.needs) for rule in rules):
        return checked(answers)
    basis, note = derived_id(state, rules), notes.get(segment)
    if not note or note.basis != basis:
        note = notes[segment] = read_note(log, engine.logs.cipher, segment, basis)
    if new := checked(turn for turn in answers if turn.position not in note.refused):
        note.refused |= new
        # A read must not wait for the store's writers.
        in_background(partial(write_note, log, engine.logs.cipher, segment, note, generation=state[0]))
    return note.refused


def marks_reader(scope: SessionScope, space: str | None) -> Callable[[Turn], list[tuple[str, Spans]]]:
    """Return a function that gives each mark on a turn, and checks an answer that the background has not."""
    with scope.view(space) as view:
        index = view.part(EvidenceIndex)

    def marks_on(turn: Turn) -> list[tuple[str, Spans]]:
        found: list[tuple[str, Spans]] = [(m.label, m.spans) for m in index.marks.on(turn.id, scope.domains)]
        if turn.role == "assistant" and not index.has_checked(turn) and not space:
            found += [("unverified", spans) for spans in unverified_spans(scope, [turn]).values()]
        return found

    return marks_on


def needs_check(engine: Engine, turn: Turn) -> bool:
    return (
        turn.role == "assistant"
        and turn.unverified is None
        and may_claim(turn.text, engine.setting(Firewall).rules)
    )


def refused_spans(engine: Engine, log: Log, answer: Turn, *, is_extracted: bool) -> Spans:
    """Return the spans of a stored answer's sentences that the turns before it do not support."""
    then = answer.at.astimezone(ZoneInfo(answer.zone))
    evidence = gather_evidence(
        engine, [log], answer.session, answer.domains, then, before=answer.position, is_extracted=is_extracted
    )
    try:
        checker = Checker(evidence, engine.setting(Firewall).rules)
        start = reasoning_length(answer)
        spans = ((start + first, start + last) for first, last in sentences(answer.text[start:]))
        return checker.refused_spans(answer.text, yielding(spans))
    except MemkitError:
        raise
    except Exception as error:  # noqa: BLE001 (an app's rule may fail, and the batch holds other work)
        logger.error("an answer could not be checked, so all of it is marked: %s", describe(error))
        return ((0, len(answer.text)),)


def gather_evidence(
    engine: Engine,
    logs: Sequence[Log],
    session: str,
    domains: Domains,
    now: datetime,
    *,
    before: float = math.inf,
    pending: Sequence[Turn] = (),
    is_extracted: bool = False,
) -> EvidenceSet:
    """Prepare to look up what a session may see of the user's log, which comes first, and of shared logs.

    Unless the latest turns are known to be extracted, what they state and take back is worked out here.
    """
    with engine.views.of(logs[0]) as view:
        indexes, source_cache, stored = [view.part(EvidenceIndex)], view.cache(SourceCache), view.by_id
        timelines, tag = view.part(Timelines), view.cache(_TagCache).tag
        state = timelines.of(session, domains).values if session in timelines.last_change else {}
        state_text = json.dumps(state, ensure_ascii=False) if state else ""
    for log in logs[1:]:
        with engine.views.of(log) as view:
            indexes.append(view.part(EvidenceIndex))

    @cache
    def unstored_records() -> list[Record]:
        since = math.inf if is_extracted else indexes[0].checked_through
        latest = [
            turn for turn in indexes[0].evidence_turns[-_UNEXTRACTED:] if since < turn.position < before
        ]
        records = _extracted(engine, logs[0], source_cache, [turn for turn in latest if turn.role == "user"])
        if any(map(may_state_or_withdraw, said := [turn for turn in pending if turn.role == "user"])):
            reader = TurnReader(history_with(pending, reader_of(engine, logs[0]).history))
            records += in_order(engine, logs[0], read_by_rules(said, reader))
        return [r for r in records if (isinstance(r, Mark) or r.id not in stored) and r.domains <= domains]

    return EvidenceSet(
        indexes=indexes,
        source_cache=source_cache,
        facts=lambda text: _facts(engine, logs, domains, before, unstored_records(), text),
        withdrawals=cache(lambda: Marks(unstored_records())),
        full_text=partial(_full_text, logs),
        session=session,
        domains=domains,
        now=now,
        before=before,
        state=state_text,
        tag=tag,
        tag_answer=partial(tagger.tag_answer, tag=tag),
        pending=pending,
    )


def _session_evidence(
    scope: SessionScope, system: str, documents: list[str], messages: Iterable[MessageLike]
) -> EvidenceSet:
    logs, pending = list(scope.logs.values()), _unstored_turns(scope, messages)
    evidence = gather_evidence(
        scope.engine, logs, scope.session_id, scope.domains, scope.local_now(), pending=pending
    )
    return replace(evidence, system=system, documents=[*map(without_frames, documents)])


def _recall(
    scope: SessionScope, evidence: EvidenceSet, answer: str, question: str
) -> tuple[list[Source], list[Fact]]:
    """Return the turns from outside the recent conversation, and the facts, that may bear on an answer."""
    index, query = evidence.indexes[0], f"{answer} {question}"
    known = {turn.id for turn in evidence.conversation}
    latest = [t for t in index.evidence_turns[-_LATEST_TURNS:] if t.id not in known and scope.sees(t)]
    known.update(turn.id for turn in latest)
    older = [evidence.source_of(turn) for turn in latest if turn.id not in index.marks.replaced]
    with consistent_reads():
        if scope.shared or any(turn.id not in known for turn in index.evidence_turns):
            found = _search(scope, [question, *_parts(answer)], known)
            older += [evidence.source_of(each.record, [*scope.logs].index(each.shared)) for each in found]
        chosen = context_facts(scope, query)
        # These lines and turns lead to facts that share no word with the answer, such as an allergy.
        lines = [line.text for line in (*chosen.core, *chosen.conflicts, *chosen.facts)]
        leads = " ".join([*lines, *(source.text[:_LONGEST_LEAD] for source in older)])
        return older, [*evidence.facts(query), *evidence.facts(leads)]


def _search(scope: SessionScope, queries: Sequence[str], exclude: Collection[str]) -> list[RankedTurn]:
    """Return the best turns for each query, by keyword and by meaning, and none of the assistant's."""
    # An expander or a reranker may be a chat model, and an answer costs one call at most.
    scope = replace(scope, engine=replace(scope.engine, expander=None, reranker=None))
    search = TurnSearch(scope, _TURNS_PER_QUERY, Filters(roles=("user", "tool", "system")), exclude, shown=())
    found = (each for query in filter(None, queries) for each in search.run(*read_query(scope, query)))
    return list({(each.shared, each.record.id): each for each in found}.values())


def _parts(answer: str) -> list[str]:
    """Cut an answer into a few runs of sentences, since a search for all of it would blur its subjects."""
    spans = list(bare_sentences(answer))
    size = math.ceil(len(spans) / _MOST_QUERIES)
    return [answer[spans[n][0] : spans[n : n + size][-1][1]] for n in range(0, len(spans), size)]


def _extracted(engine: Engine, log: Log, source_cache: SourceCache, turns: Sequence[Turn]) -> list[Record]:
    """Return the records that promotion would store for these turns, and cache them by turn."""
    done = source_cache.extracted
    found = {turn.id: done.get(turn.id, []) for turn in turns}
    for record in chain.from_iterable(
        extract_by_rules(engine, log, [turn for turn in turns if turn.id not in done])
    ):
        if record.parents[-1] not in done:
            found.setdefault(record.parents[-1], []).append(record)
    source_cache.extracted = found or done
    return [*chain.from_iterable(found.values())]


def _facts(
    engine: Engine,
    logs: Sequence[Log],
    domains: Domains,
    before: float,
    unstored_records: Sequence[Record],
    text: str,
) -> list[Fact]:
    found, policy = list[Fact](), engine.setting(FactPolicy)
    for log in logs:
        own = log is logs[0]
        with engine.views.of(log) as view:
            known = view.part(StoredEvidence).facts_now(policy, domains if own else frozenset(), engine.now())
            for versions in fact_versions(known, text, unstored_records if own else ()):
                found += versions if before == math.inf else known_before(versions, before, view.by_id)
    return found


def _full_text(logs: Sequence[Log], turn: Turn) -> str:
    """Return all of a turn's text, of which a view may hold only the start."""
    stored = (log.get([turn.id]).get(turn.id) for log in logs)
    return next((s.bulk.text for s in stored if s and s.bulk and s.bulk.text), turn.text)


def _unstored_turns(scope: SessionScope, messages: Iterable[MessageLike]) -> list[Turn]:
    turns, given = [], [*map(as_message, messages)]
    kept = erased_turns(scope).split(given)[0] if given else []
    for n, message in enumerate(kept, _UNSTORED):
        turn, bulk = as_turn(message, scope.session_id, scope.home, scope.zone, scope.engine.now())
        text = bulk.text if bulk and bulk.text else turn.text
        turns.append(msgspec.structs.replace(turn, id=new_id(), text=text, overflow="", position=n))
    if not turns:
        return []
    with scope.view() as view:
        index = view.part(EvidenceIndex)
    return with_secrets(turns, index)


def _audit(
    scope: SessionScope, policy: Policy, gathering: float, result: Verification, checking: float
) -> None:
    """Put a finished check on the audit trail. `gathering` and `checking` are the seconds that each took."""
    figures: dict[str, float] = {**Counter(claim.verdict for claim in result.claims), policy: 1}
    figures |= {"judge_failed": 1} if result.judge_error else {}
    event = AuditEvent(scope.engine.now(), "verify", scope.actor, scope.session_id, figures=figures)
    with observed("verify", figures, time.perf_counter() - gathering - checking):
        figures["ms"] = round((gathering + checking) * 1000, 2)
        scope.engine.audit.note(scope.log, event)
    if not result.ok and result.tool:
        logger.warning(
            "a call of %s has arguments that are not on record (%d); the policy is %s",
            result.tool,
            len(result.spans),
            policy,
        )
    elif not result.ok:
        logger.info("an answer has %d unverified sentences; the policy is %s", len(result.spans), policy)
