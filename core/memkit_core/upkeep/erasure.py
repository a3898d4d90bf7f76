"""Erasing records for good, and choosing which."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from memkit_core.engine import Engine
from memkit_core.facts.book import FactBook
from memkit_core.facts.erasure import closures, stating
from memkit_core.facts.fact import Fact
from memkit_core.facts.vocabulary import as_text, attributes_in, canonical, find, folded
from memkit_core.log.deletion import delete_with_derived
from memkit_core.log.log import Log
from memkit_core.records import Record
from memkit_core.records.base import narrowest
from memkit_core.records.facts import USER, Closure
from memkit_core.records.turns import Arrangement, Mark, Turn

UNREACHABLE = (
    "LangGraph checkpoints and saved LlamaIndex contexts that hold these messages",
    "backups, replicas and exports of the store",
    "whatever was sent to a model's provider",
)
# A value this long, or with this many digits, means the same thing wherever it stands.
_TELLING_LENGTH, _TELLING_DIGITS = 16, 6
# The fields, in any kind of record, that can hold what someone said.
_CONTENT = (
    "text",
    "name",
    "metadata",
    "tool_calls",
    "subject",
    "attribute",
    "value",
    "replaces",
    "context",
    "values",
    "steps",
    "participants",
)
# What frameworks put in every message, such as its type.
_LABEL = re.compile("human|ai|user|assistant|system|tool|text|image|success|error")


@dataclass(frozen=True)
class Receipt:
    """What an erasure did. It holds no content."""

    #: How many records of each kind went, such as {"turn": 2, "evidence": 1, "embedding": 2}.
    erased: Mapping[str, int]
    #: The ids of the turns among them.
    turns: tuple[str, ...]
    #: Copies that are no longer readable through memkit, and have yet to be overwritten.
    pending: tuple[str, ...] = ()
    #: Copies that only the app can erase.
    unreachable: tuple[str, ...] = UNREACHABLE

    @classmethod
    def of(cls, gone: Collection[Record], pending: Collection[str]) -> "Receipt":
        kinds = Counter(type(record).__name__.lower() for record in gone)
        return cls(
            dict(kinds), tuple(record.id for record in gone if isinstance(record, Turn)), tuple(pending)
        )


@dataclass(frozen=True)
class Filter:
    """Matches the records for which every part that is set holds."""

    session: str | None = None
    domain: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    role: str | None = None
    metadata: Mapping[str, Any] | None = None
    containing: str | None = None

    def matches(self, log: Log, record: Record) -> bool:
        metadata = getattr(record, "metadata", None) or {}
        return (
            record.lane == "main"
            # These hold no content, and without them an old value or a dropped turn would come back.
            and not isinstance(record, Closure | Mark)
            and (not isinstance(record, Arrangement) or self == Filter(self.session))
            and self.session in (None, record.session)
            and (self.domain is None or self.domain in record.domains)
            and (self.since is None or self.since <= record.at)
            and (self.until is None or record.at < self.until)
            and self.role in (None, getattr(record, "role", None))
            and all(
                key in metadata and metadata[key] == value for key, value in (self.metadata or {}).items()
            )
            and (self.containing is None or _contains(log, record, folded(self.containing)))
        )


def erase_records(
    engine: Engine,
    log: Log,
    ids: Collection[str] = (),
    chosen: Callable[[Record], bool] = lambda _: False,
    spare: Callable[[Record], bool] = lambda _: False,
) -> list[Record]:
    """Erase records and all that was derived from them, without reviving the values they superseded."""

    def keep_old_values_ended(doomed: Collection[str]) -> None:
        with engine.views.of(log) as view:
            ended = closures(view.part(FactBook), engine.facts, doomed)
        log.append(ended)

    gone = delete_with_derived(log, chosen, erasing=True, ids=ids, before=keep_old_values_ended, spare=spare)
    engine.views.drop(log)
    return list(gone.values())


def fact_records(engine: Engine, log: Log, fact: Fact | tuple[str, str]) -> set[str]:
    """The ids of a fact's evidence and of the turns that state it, in every domain.

    A subject and an attribute stand for every value that the attribute has had.
    """
    subject, attribute, value = (
        (fact.subject, fact.attribute, fact.value) if isinstance(fact, Fact) else (*fact, None)
    )
    with engine.views.of(log) as view:
        book = view.part(FactBook)
        known = book.as_of(engine.facts, narrowest(book.records), None)
        evidence = stating(book, known, subject, attribute, value)
        turns = list(view.turns.all)
    ids = {id_ for item in evidence for id_ in (item.id, *item.parents[:1])}
    values = [item.value for item in evidence] if value is None else [value]
    said = {folded(as_text(value)) for value in values if value is not None}
    return ids.union(_repeating(turns, ids, subject, attribute, said))


def _repeating(
    turns: list[Turn], sources: Collection[str], subject: str, attribute: str, values: Collection[str]
) -> Iterator[str]:
    """Turns that say a value again: in reply to a source, beside its attribute, or unmistakably."""
    replying: dict[str, bool] = {}
    for turn in turns:
        if turn.role == "user":
            replying[turn.session] = turn.id in sources
        text = folded(" ".join([turn.text, *(call.arguments for call in turn.tool_calls)]))
        said = [value for value in values if find(value, text) >= 0]
        if not said:
            continue
        on_topic = canonical(attribute) in attributes_in(text) or find(folded(attribute), text) >= 0
        about_them = subject == USER or find(folded(subject), text) >= 0
        if replying.get(turn.session) or (on_topic and about_them) or any(map(_is_telling, said)):
            yield turn.id


def _is_telling(value: str) -> bool:
    return len(value) >= _TELLING_LENGTH or "@" in value or sum(map(str.isdigit, value)) >= _TELLING_DIGITS


def _contains(log: Log, record: Record, needle: str) -> bool:
    content = [getattr(record, name) for name in _CONTENT if hasattr(record, name)]
    stored = log.get([record.id]).get(record.id) if isinstance(record, Turn) else None
    if stored and stored.bulk:
        native = stored.bulk.native and stored.bulk.native.data
        with suppress(ValueError):  # An app's own adapter need not write JSON.
            native = native and json.loads(native)
        content += [stored.bulk.text, [text for text in _strings(native) if not _LABEL.fullmatch(text)]]
    return any(find(needle, folded(text)) >= 0 for text in _strings(msgspec.to_builtins(content)))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
