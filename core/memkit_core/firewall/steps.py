"""The background step that checks stored answers, and marks the sentences that fail."""

from collections.abc import Iterator, Sequence

from memkit_core.engine import Engine
from memkit_core.firewall.evidence_index import EvidenceIndex
from memkit_core.firewall.reads import needs_check, refused_spans
from memkit_core.log.log import Log
from memkit_core.records import Record
from memkit_core.records.base import derived_from, derived_id
from memkit_core.records.firewall import CheckedRange
from memkit_core.records.turns import Mark, Turn


def check_answers(engine: Engine, log: Log, records: Sequence[Record]) -> Iterator[list[Record]]:
    answers = [record for record in records if isinstance(record, Turn) and needs_check(engine, record)]
    if answers:
        with engine.views.of(log) as view:
            # An imported log brings its marks along, and may have lost the evidence since.
            answers = [turn for turn in answers if not view.part(EvidenceIndex).has_checked(turn)]
    if not answers:
        return
    marks: list[Record] = [
        Mark(id=derived_id("unverified", turn.id), label="unverified", spans=spans, **derived_from(turn))
        for turn in answers
        if (spans := refused_spans(engine, log, turn, is_extracted=True))
    ]
    last = answers[-1]
    id_, length = derived_id("checked", last.id, last.position), last.position - records[0].position + 1
    yield [*marks, CheckedRange(id=id_, at=last.at, through=last.position, length=length)]
