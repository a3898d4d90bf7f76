"""Telling memory what is so, and deciding between its sources."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from memkit_core.api.knowledge import KnowledgeMethods
from memkit_core.api.scope import asynchronous
from memkit_core.errors import ConflictError
from memkit_core.facts.clock import Clock
from memkit_core.facts.fact import Fact
from memkit_core.facts.policy import checked_share
from memkit_core.facts.vocabulary import value_key
from memkit_core.log.views import View
from memkit_core.records.base import Record
from memkit_core.records.facts import ASSISTANT, DENIALS, Evidence, Kind
from memkit_core.text.checks import checked_choice, checked_json, checked_name

_APP = "app"


class RememberMethods(KnowledgeMethods):
    def remember(
        self,
        subject: str,
        attribute: str,
        value: Any,
        *,
        source: str = _APP,
        confidence: float = 0.95,
        at: datetime | None = None,
        kind: Kind = "statement",
        context: str | None = None,
        many: bool = False,
        core: bool = False,
        everywhere: bool = False,
        expected_version: int | None = None,
    ) -> str:
        """Record durably that a source says so, and return the id of that evidence.

        Args:
            subject: "user", or the name of any entity.
            value: Any JSON value. One that names another entity is a relation.
            at: When it became so, if not now.
            kind: "change" if it has changed, "correction" if the source's last value was never true,
                "ending" if this value holds no more, "retraction" if it never did.
            context: It holds only there, beside any value that holds in general.
            many: The attribute holds several values at once.
            core: Always show it in the context.
            everywhere: Make it global memory although the session has a domain.
            expected_version: Raise `ConflictError` unless the fact is still at this `.version`, or
                has no value for 0.
        """
        checked_choice("kind", kind, Kind)
        evidence = replace(
            self._evidence(subject, attribute, value, kind, source, context),
            at=self._when("at", at),
            dated=at is not None,
            domains=frozenset() if everywhere else self._home,
            confidence=checked_share("confidence", confidence),
            many=bool(many),
            core=bool(core),
        )

        def checked(view: View) -> list[Evidence]:
            if expected_version is not None:
                version = max((fact.version for fact in self._holding(view, evidence)), default=0)
                if version != expected_version:
                    raise ConflictError(f"the fact is at version {version}, not {expected_version}")
            return [evidence]

        return self._write("remember", checked, atomic=expected_version is not None)[0]

    def correct(
        self, subject: str, attribute: str, value: Any, *, replaces: Any = None, context: str | None = None
    ) -> str:
        """Put a value right, whoever stated it: the old one was never true.

        Name the wrong value in `replaces` if the attribute holds several.
        """
        evidence = self._decision(subject, attribute, value, "correction", context)
        named = checked_json("replaces", replaces)

        def corrected(view: View) -> list[Evidence]:
            wrong = having(named, self._holding(view, evidence))
            if len(wrong) > 1 and named is None:
                raise ValueError("the attribute has several values; name the wrong one in replaces=")
            if not wrong and named is not None:
                raise ValueError("replaces= is not a value that the attribute has")
            return [replace(evidence, replaces=wrong[0].value if wrong else None)]

        return self._write("correct", corrected)[0]

    def retract(self, subject: str, attribute: str, value: Any = None, *, context: str | None = None) -> int:
        """Say that a value, or each current one, was never true, whoever stated it. Returns how many.

        It stays in the history, and the value that it had replaced holds again.
        """
        evidence = self._decision(subject, attribute, value, "retraction", context)

        def retracted(view: View) -> list[Evidence]:
            holding = self._holding(view, evidence)
            past = self._known(view).history(subject, attribute)
            held = [f for f in past if f.status != "retracted" and f.context == evidence.context]
            wrong = holding if value is None else having(value, holding) or having(value, held)[-1:]
            return [self._about(view, fact, "retraction") for fact in wrong]

        return len(self._write("retract", retracted))

    def resolve(self, subject: str, attribute: str, value: Any, *, context: str | None = None) -> str:
        """Settle a conflict: this value holds from now on, whatever each source has said."""
        evidence = self._decision(subject, attribute, value, "statement", context)

        def decided(view: View) -> list[Evidence]:
            sides = [side for fact in self._holding(view, evidence) for side in (fact, *fact.rivals)]
            return [self._about(view, side, "statement") for side in having(value, sides)[:1]] or [evidence]

        return self._write("resolve", decided)[0]

    def rollback(self, subject: str, attribute: str, version: int) -> str:
        """Make a version in `history()` hold again. That is a new version, so nothing is lost."""
        checked_name("subject", subject)
        checked_name("attribute", attribute)

        def restored(view: View) -> list[Evidence]:
            history = self._known(view).history(subject, attribute)
            if not isinstance(version, int) or not 1 <= version <= len(history):
                raise ValueError(f"the fact has {len(history)} versions, and no version {version!r}")
            return [self._about(view, history[version - 1], "statement")]

        return self._write("rollback", restored)[0]

    aremember = asynchronous(remember)
    acorrect = asynchronous(correct)
    aretract = asynchronous(retract)
    aresolve = asynchronous(resolve)
    arollback = asynchronous(rollback)

    def _evidence(
        self, subject: str, attribute: str, value: Any, kind: Kind, source: str, context: str | None = None
    ) -> Evidence:
        if kind not in DENIALS and (value is None or (isinstance(value, str) and not value.strip())):
            raise ValueError('value must not be None or blank; to end a value, pass kind="ending"')
        return Evidence(
            at=self._engine.now(),
            session=self.session_id,
            domains=self._home,
            subject=checked_name("subject", subject).strip(),
            attribute=checked_name("attribute", attribute).strip(),
            value=checked_json("value", value),
            kind=kind,
            source=checked_name("source", source),
            context=checked_name("context", context) if context else "",
        )

    def _decision(
        self, subject: str, attribute: str, value: Any, kind: Kind, context: str | None
    ) -> Evidence:
        evidence = self._evidence(subject, attribute, value, kind, _APP, context)
        return replace(evidence, final=True)

    def _about(self, view: View, fact: Fact, kind: Kind) -> Evidence:
        """A decision that repeats a fact's value, and so must stay within that fact's domains."""
        evidence = self._decision(fact.subject, fact.attribute, fact.value, kind, fact.context)
        return replace(evidence, domains=self._home | self._widest(view, fact).domains, core=fact.core)

    def _widest(self, view: View, fact: Fact) -> Record:
        """The piece of a fact's evidence that the most sessions see."""
        return min((view.by_id[citation.id] for citation in fact.support), key=lambda item: len(item.domains))

    def _holding(self, view: View, like: Evidence) -> list[Fact]:
        facts = self._known(view).facts(like.subject, like.attribute)
        return [fact for fact in facts if value_key(fact.context) == value_key(like.context)]

    def _write(self, action: str, make: Callable[[View], list[Evidence]], atomic: bool = True) -> list[str]:
        """Append what `make` gives, with the position that it saw. If `atomic`, nothing comes between."""
        with self._audited(action) as event:
            while True:
                with self._view() as view:
                    head, records = view.head, [self._stamped(view, item) for item in make(view)]
                with suppress(ConflictError):
                    self._append(records, **(head._asdict() if atomic else {}))
                    event.ids = tuple(record.id for record in records)
                    return list(event.ids)

    def _stamped(self, view: View, item: Evidence) -> Evidence:
        """The evidence, placed after what its writer has seen."""
        if item.parents and item.source != ASSISTANT:
            return item  # It was said when its turn was.
        item = replace(item, seen=view.head.position)
        if item.dated:
            return item
        history = self._known(view).history(item.subject, item.attribute) if item.final else []
        (item,) = view.part(Clock).in_order([replace(item, at=self._engine.now())], view.by_id)
        return replace(item, at=max([item.at, *(fact.confirmed for fact in history)]))


def having(value: Any, facts: Sequence[Fact]) -> list[Fact]:
    """The facts with this value, or all of them for None."""
    return [fact for fact in facts if value is None or value_key(fact.value) == value_key(value)]
