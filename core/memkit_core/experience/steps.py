"""The background steps that find episodes and procedures in turns, write summaries and reflect."""

import logging
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial

from memkit_core.engine import Engine
from memkit_core.experience import episodes, reflection, summaries
from memkit_core.experience.index import ExperienceIndex
from memkit_core.experience.procedures import is_answer, run_ended_by
from memkit_core.experience.quoting import one_line, why_unsupported
from memkit_core.experience.reflection import FEWEST_MEMORIES, RecalledTopic, StatementFilter, StatementIndex
from memkit_core.experience.summaries import LONGEST_REWRITE, WINDOW_TURNS, Summariser
from memkit_core.extraction.history import TurnHistory
from memkit_core.extraction.steps import YieldingReader
from memkit_core.log.log import Log
from memkit_core.log.views import View
from memkit_core.pacing import yielding
from memkit_core.recall.usage import UsageStats, uses_by_day
from memkit_core.records.audit import AuditBatch, AuditEvent
from memkit_core.records.base import Record, derived_domains, derived_from, derived_id
from memkit_core.records.experience import Episode, RecallCounts, ReflectionDone, Summary, SummaryRewrite
from memkit_core.records.state import SessionEvent
from memkit_core.records.turns import Mark, Turn
from memkit_core.state.timeline import IDLE
from memkit_core.text.secrets import mask

logger = logging.getLogger("memkit")

#: A session that merely went quiet needs this many turns to be worth a summary.
_FEWEST_TURNS = 4
_SUMMARIES_AT_ONCE = 50
#: The chat model is asked about this many of the most recalled topics, and this many at a time.
_TOPICS, _TOPICS_AT_ONCE = 20, 3
_FIRST_USAGE = derived_id("usage", None)

#: A batch of the audit trail may name thousands of records, so few are held in RAM at once.
_BATCHES_AT_ONCE = 8


def find_episodes_and_runs(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    """Derive the episodes that new turns tell of, and the tool runs that they end."""
    turns = [record for record in records if isinstance(record, Turn) and record.role != "system"]
    eventful = list(filter(episodes.may_hold_episode, turns))
    endings = [turn for turn in turns if turn.role == "user" or is_answer(turn)]
    if not (eventful or endings):
        return
    with engine.views.of(log) as view:
        history = view.part(TurnHistory)
    reader = YieldingReader(history)
    derived: list[Record] = []
    for turn in map(history.known, eventful):
        by_user = turn.role == "user"
        found = episodes.episodes_in(reader.read(turn)) if by_user else [episodes.tool_failure(turn, history)]
        if any(episode.kind == "error" for episode in found):
            derived += episodes.last_tool_change(turn, history)
        derived += found
    derived += filter(None, (run_ended_by(turn, history) for turn in map(history.known, endings)))
    yield list({record.id: record for record in derived}.values())


def count_recalls(engine: Engine, log: Log) -> RecallCounts:
    """Return what the audit trail shows to have been recalled since it was last read."""
    with engine.views.of(log) as view:
        last, known = view.part(UsageStats).latest, view.by_id
    engine.audit.flush()
    reached = last.trail if last else 0

    def events() -> Iterator[AuditEvent]:
        nonlocal reached
        for record in engine.audit.trail(log).records(reached, _BATCHES_AT_ONCE):
            if isinstance(record, AuditBatch):
                reached = record.position
                yield from record.events

    days = uses_by_day(events(), known)
    # Processes that follow the same record make the same id, so no use is counted twice.
    return RecallCounts(id=derived_id("usage", last and last.id), at=engine.now(), days=days, trail=reached)


def summarise(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    """Summarise each window of turns that is complete, and each session that ended or went quiet."""
    changed = {record.session for record in records if isinstance(record, Mark | SessionEvent)}
    spoken = {record.session for record in records if isinstance(record, Turn) and record.role == "user"}
    round_at = max((record.at for record in records if isinstance(record, RecallCounts)), default=None)
    if not (changed or spoken or round_at):
        return
    with engine.views.of(log) as view:
        sessions = list(view.turns.sessions) if round_at else sorted(changed | spoken)
    made: list[Record] = []
    # The view is opened for each session, since an import leaves thousands and requests wait for it.
    for session in sessions:
        with engine.views.of(log) as view:
            made += _due_summaries(view, session, records[-1].position, round_at, changed=session in changed)
        if len(made) >= _SUMMARIES_AT_ONCE:
            yield made
            made = []
    yield made


def reflect(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    """Merge duplicates and note contradictions, at each maintenance and after a strong event."""
    if not any(isinstance(record, RecallCounts) for record in records):
        if not any(isinstance(r, Episode) and r.importance >= episodes.HIGH_IMPORTANCE for r in records):
            return
        used = count_recalls(engine, log)
        if not used.days and used.id == _FIRST_USAGE:
            return  # Nothing has ever been recalled.
        yield [used]
    topics, valid_only, seen = _topics(engine, log)
    notes = reflection.notes_by_rule(yielding(topics), valid_only, seen)
    with engine.views.of(log) as view:
        new: list[Record] = [note for note in notes if note.id not in view.by_id]
    yield new


def rewrite_summaries(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    """Have the chat model write the summaries that no larger one has taken in yet."""
    assert engine.llm
    for summary in (record for record in records if isinstance(record, Summary)):
        with engine.views.of(log) as view:
            index = view.part(ExperienceIndex)
            tree = index.summary_tree(summary.session)
            wanted = summary.id not in index.rewrites and any(root.id == summary.id for root in tree.roots)
            source = _summariser(view).source(summary, tree, view.by_id) if wanted else ""
        if not source:
            continue
        text = one_line(mask(engine.llm.ask(summaries.prompt(source))[:20_000]), LONGEST_REWRITE)
        if reason := why_unsupported(text, source):
            logger.warning("the chat model's summary was refused, and picked sentences stand: %s", reason)
        id_ = derived_id("retelling", summary.id)
        yield [SummaryRewrite(id=id_, text="" if reason else text, **derived_from(summary))]


def reflect_by_model(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    """Ask the chat model about the most recalled topics whose turns have changed since it was last asked."""
    assert engine.llm
    if not any(isinstance(record, RecallCounts) for record in records):
        return
    topics, valid_only, seen = _topics(engine, log)
    topics = [topic._replace(statements=valid_only(topic.statements)) for topic in topics[:_TOPICS]]
    by_id = {derived_id("reflection", t.turns): t for t in topics if len(t.turns) >= FEWEST_MEMORIES}
    done = log.get(list(by_id))
    for id_, topic in [pair for pair in by_id.items() if pair[0] not in done][:_TOPICS_AT_ONCE]:
        reply = engine.llm.ask_for(reflection.ReflectionReply, reflection.prompt(topic))
        notes, refusals = reflection.notes_by_model(topic, reply, seen)
        for reason in refusals:
            logger.info("an insight was refused: %s", reason)
        domains = derived_domains(statement.turn for statement in topic.statements)
        yield [*notes, ReflectionDone(id=id_, at=engine.now(), domains=domains, parents=topic.turns)]


def _due_summaries(
    view: View, session: str, through: int, round_at: datetime | None, *, changed: bool
) -> list[Summary]:
    turns = view.turns.sessions.get(session)
    if not turns or not (len(turns) > WINDOW_TURNS or round_at or changed):
        return []
    index = view.part(ExperienceIndex)
    tree = index.summary_tree(session)
    quiet = round_at is not None and len(turns) >= _FEWEST_TURNS and round_at - turns[-1].at >= IDLE
    closing = quiet or index.ended.get(session, 0) > turns[-1].position
    # Most turns complete no window, and the last few show that.
    latest = (turn.id for turn in turns[-WINDOW_TURNS - 1 :])
    grew = len(turns) > WINDOW_TURNS and tree.covered.isdisjoint(latest)
    if not (grew or round_at or changed):
        return []
    # The firewall has not checked later answers yet.
    checked = [turn for turn in turns if turn.position <= through]
    return _summariser(view).due(checked, tree, closing=closing and len(checked) == len(turns))


def _summariser(view: View) -> Summariser:
    return Summariser(view.part(ExperienceIndex), YieldingReader(view.part(TurnHistory)), view.head.position)


def _topics(engine: Engine, log: Log) -> tuple[list[RecalledTopic], StatementFilter, int]:
    """Return the recalled topics, the filter for statements that are still valid, and the log's position."""
    with engine.views.of(log) as view:
        said, seen = view.part(StatementIndex), view.head.position
        recalls = dict(view.part(UsageStats).recalls)
        reader = YieldingReader(view.part(TurnHistory))
        valid_only = partial(said.valid_only, index=view.part(ExperienceIndex), reader=reader)
    return said.topics(recalls, yielding), valid_only, seen
