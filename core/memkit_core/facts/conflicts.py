"""Conflict resolution, which turns the evidence on one attribute of one subject into versions.

The result does not depend on the order in which the evidence is given.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from math import prod
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from memkit_core.errors import describe
from memkit_core.facts.fact import Citation, Fact, Status
from memkit_core.facts.groups import claim_key, competing_groups, is_plain_series, time_order
from memkit_core.facts.places import lies_in
from memkit_core.facts.policy import FactPolicy
from memkit_core.facts.vocabulary import (
    CORE,
    KNOWN,
    MANY,
    attribute_key,
    canonical,
    fact_key,
    find,
)
from memkit_core.language.cues import ATTRIBUTES
from memkit_core.records.facts import ASSISTANT, DENIALS, TENTATIVE, USER, Evidence, EvidenceEnd
from memkit_core.text.normalize import lowered

logger = logging.getLogger("memkit")

#: A person decides if a conflict's weaker side is above `REVIEW_ABOVE`. Below `LOSES_BELOW` that side loses.
REVIEW_ABOVE, LOSES_BELOW = 0.9, 0.7
_PENDING_WEIGHT = 0.5
#: A later value of these attributes may only say less than the earlier one, and then does not replace it.
MAY_BE_VAGUE = "employer", "job", "name", "home"


@dataclass(eq=False, slots=True)
class _ClaimedValue:
    """One value of an attribute, with the evidence for and against it. It becomes one version."""

    key: tuple[str, str]
    since: datetime
    evidence: list[Evidence]
    #: This is the evidence that has not been replaced or ended, with one piece for each source.
    active: Sequence[Evidence] = ()
    denials: tuple[Evidence, ...] = ()
    status: Status = "current"
    until: datetime | None = None
    #: This is true if the value has been the leading one at some time.
    has_led: bool = False


def resolve_versions(
    subject: str,
    evidence: Iterable[Evidence],
    policy: FactPolicy,
    ends: Mapping[str, EvidenceEnd],
    as_of: datetime | None = None,
    *,
    vague: bool = False,
) -> list[Fact]:
    """Return every version of an attribute, oldest first. The versions that still hold have no `until`.

    A `vague` subject may be several people, so its values stand side by side.
    """
    ordered = sorted(evidence, key=time_order)
    name = attribute_key(ordered[0].attribute)
    # A turn cannot give several values to an attribute that the app or a tool keeps.
    is_apps = not ordered[0].span or name in policy.authority or name in policy.conflicts
    said_many = any(item.many and not (item.span and is_apps) for item in ordered)
    many = holds_many(name, policy, vague or said_many)
    # Nearly all of a long history is undisputed, and needs no replay.
    undisputed = _ConflictResolver(subject, name, many, policy, ends)
    resolvers = [undisputed]
    for items in competing_groups(ordered, many):
        if not as_of and name not in MAY_BE_VAGUE and is_plain_series(items, ends):
            undisputed.claims += _in_series(items)
        else:
            resolvers.append(_ConflictResolver(subject, name, many, policy, ends).run(items, as_of))
    positions = {item.id: place for place, item in enumerate(ordered)}
    claims = sorted(
        (c for resolver in resolvers for c in resolver.claims), key=lambda c: positions[c.evidence[0].id]
    )
    versions = {claim: n for n, claim in enumerate(claims, 1)}
    # An app finds its facts under the name that it gave them.
    names = {
        canonical(item.attribute): item.attribute
        for item in ordered
        if not item.span and item.source != ASSISTANT
    }
    facts = (fact for resolver in resolvers for fact in resolver.facts(versions, names))
    return sorted(facts, key=attrgetter("version"))


def holds_many(name: str, policy: FactPolicy, by_default: bool) -> bool:
    """Return whether the attribute with this key holds several values at once."""
    return name not in policy.single and (by_default or name in MANY or name in policy.many)


def current(versions: Iterable[Fact]) -> list[Fact]:
    """Return the versions that hold. Of an open conflict, return the leading one, which lists its rivals."""
    return [fact for fact in unended(versions) if fact.status != "doubted"]


def unended(versions: Iterable[Fact]) -> list[Fact]:
    """Return the versions that hold, and those that are in doubt."""
    return [v for v in versions if v.until is None and (v.status in ("current", "doubted") or v.rivals)]


def _in_series(statements: list[Evidence]) -> list[_ClaimedValue]:
    """Return a claim for each run of statements of one value. Each claim lasts until the next."""
    if len(statements) == 1:  # A lone value is compared with no other, so its key is not worked out.
        return [_ClaimedValue((canonical(statements[0].attribute), ""), statements[0].at, statements)]
    claims: list[_ClaimedValue] = []
    for key, run in groupby(statements, claim_key):
        said = list(run)
        if claims:
            claims[-1].status, claims[-1].until = "superseded", said[0].at
        claims.append(_ClaimedValue(key, said[0].at, said))
    return claims


def _start(item: Evidence, steps: Sequence[tuple[datetime, Evidence]]) -> datetime:
    """Return when the evidence began to hold, which is never before earlier evidence did."""
    start = min(item.since or item.at, item.at)
    return max(start, steps[-1][0]) if steps else start


def _is_vaguer(item: Evidence, earlier: Evidence) -> bool:
    """Return whether a turn only says less than was known, as "Ana" does after "Ana Silva"."""
    if not item.span or item.kind != "statement" or item.source != earlier.source:
        return False
    if item.value == earlier.value:
        return False
    (name, new), (_, old) = claim_key(item), claim_key(earlier)
    if name == "employer":
        is_vague, was_vague = (ATTRIBUTES.INDEFINITE.is_in(lowered(str(e.value))) for e in (item, earlier))
        return is_vague and not was_vague
    if name == "job":
        return old.endswith(f" {new}") and not ATTRIBUTES.NOT_QUITE.is_in(old.removesuffix(new))
    return new != old and (lies_in(old, new) if name == "home" else find(new, old) == 0)


def _are_concurrent(earlier: Evidence, later: Evidence) -> bool:
    """Return whether neither writer could have known of the other. Turns are never concurrent."""
    if earlier.parents or later.parents:
        return False
    if earlier.dated or later.dated:
        return earlier.dated and later.dated and earlier.at == later.at
    return earlier.position > later.seen and later.position > earlier.seen


class _ConflictResolver:
    """A replay, in time order, of evidence in which only one value can be right at a time."""

    def __init__(
        self, subject: str, name: str, many: bool, policy: FactPolicy, ends: Mapping[str, EvidenceEnd]
    ) -> None:
        self.claims: list[_ClaimedValue] = []
        self._open: list[_ClaimedValue] = []
        self._subject, self._name, self._policy, self._ends = subject, name, policy, ends
        self._many = many
        self._rule = policy.conflicts.get(name)
        self._authority = policy.authority.get(name)
        self._assistant_only = True

    def run(self, evidence: Sequence[Evidence], as_of: datetime | None) -> "_ConflictResolver":
        """Apply each piece of evidence in turn, up to the time `as_of` if it is given."""
        steps: list[tuple[datetime, Evidence | EvidenceEnd]] = [*self._without_errors(evidence)]
        steps += [(c.at, c) for item in evidence if (c := self._ends.get(item.id)) and not c.never_true]
        for at, step in sorted(steps, key=lambda step: step[0]):
            if as_of and at > as_of:
                break
            if isinstance(step, EvidenceEnd):
                self._deactivate(
                    [e for c in self._open for e in c.active if e.id in step.parents], at, "ended"
                )
            elif step.kind == "doubt":
                for claim in (claim for claim in self._open if claim.key == claim_key(step)):
                    claim.status = "doubted"
                    claim.denials += (step,)
            elif step.kind == "ending":
                self._apply_ending(step, at)
            else:
                self._apply_statement(step, at)
            if self._open:
                self._ranking()[0].has_led = True
        return self

    def facts(self, versions: Mapping[_ClaimedValue, int], names: Mapping[str, str]) -> Iterator[Fact]:
        """Yield a fact for each claim, given their version numbers and the app's names for attributes."""

        def fact(claim: _ClaimedValue, **changes: Any) -> Fact:
            return replace(self._fact(claim, versions[claim], names), **changes)

        settled = (claim for claim in self.claims if claim not in self._open)
        yield from [self._fact(claim, versions[claim], names) for claim in settled]
        if not self._open:
            return
        if self._rule == "side_by_side":
            sides = [fact(claim) for claim in self._open]
            yield from (replace(side, rivals=tuple(v for v in sides if v is not side)) for side in sides)
            return
        leader, others = self._ranking()
        rivals = []
        for claim, status in others.items():
            if status == "rejected":
                yield self._as_loser(fact(claim), claim, leader)
            else:
                weight = self._strength(claim) * (_PENDING_WEIGHT if status == "pending" else 1)
                rivals.append(fact(claim, status=status, confidence=weight))
        yield from rivals
        yield fact(leader, status=rivals[0].status if rivals else leader.status, rivals=tuple(rivals))

    def _without_errors(self, evidence: Sequence[Evidence]) -> list[tuple[datetime, Evidence]]:
        """Return the evidence with its start times, leaving out what was never true.

        A correction holds from the time when the error was made.
        """
        steps: list[tuple[datetime, Evidence]] = []
        for item in evidence:
            end = self._ends.get(item.id)
            if end and end.never_true and item.kind not in DENIALS:
                self._discard([item], "retracted")
                continue
            wrong = self._errors(item, steps) if item.kind in ("correction", "retraction") else []
            place, at = (wrong[0], steps[wrong[0]][0]) if wrong else (len(steps), _start(item, steps))
            if wrong:
                claim = self._discard([steps.pop(n)[1] for n in reversed(wrong)][::-1], "retracted")
                claim.denials += (item,) if item.kind == "retraction" else ()
            if item.kind != "retraction":
                steps.insert(place, (at, item))
        return steps

    def _errors(self, item: Evidence, steps: Sequence[tuple[datetime, Evidence]]) -> list[int]:
        """Return the indexes of each source's last unbroken run of the value that `item` says was wrong."""
        named = item.value if item.kind == "retraction" else item.replaces
        wrong = None if named is None else (canonical(item.attribute), fact_key(item.attribute, named))
        found: list[int] = []
        moved_on: set[str] = set()
        for n, (_, earlier) in reversed(list(enumerate(steps))):
            if earlier.kind == "doubt" or not self._overrules(item, earlier):
                continue
            if earlier.kind == "ending" or claim_key(earlier) != (wrong := wrong or claim_key(earlier)):
                moved_on.add(earlier.source)
            elif not found or earlier.source not in moved_on:
                moved_on.discard(earlier.source)
                found.append(n)
        return [] if item.kind == "correction" and wrong == claim_key(item) else found[::-1]

    def _apply_statement(self, item: Evidence, at: datetime) -> None:
        """Apply evidence that states a value, which may replace other values."""
        key = claim_key(item)
        if item.source == ASSISTANT and not self._assistant_only:
            if all(claim.key != key for claim in self._open):
                self._discard([item], "rejected")
            return  # The assistant's agreement adds no evidence.
        active = [(claim, earlier) for claim in self._open for earlier in claim.active]
        if key[0] in MAY_BE_VAGUE and any(_is_vaguer(item, earlier) for _, earlier in active):
            return
        if TENTATIVE in item.labels and any(claim.key != key for claim, _ in active):
            return
        self._assistant_only = item.source == ASSISTANT
        overruled = [
            earlier for claim, earlier in active if claim.key != key and self._overrules(item, earlier)
        ]
        self._deactivate(overruled, at, "superseded")
        for claim in self._open:
            if claim.key == key:
                self._apply_repeat(claim, item)
                return
        self.claims.append(_ClaimedValue(key, at, [item], [item]))
        self._open.append(self.claims[-1])

    @staticmethod
    def _apply_repeat(claim: _ClaimedValue, item: Evidence) -> None:
        claim.evidence.append(item)
        claim.status = "current"
        # Each source counts once, at its best confidence, so a repeat does not add to the strength.
        own = [e for e in claim.active if e.source == item.source]
        best = max([item.confidence, *(e.confidence for e in own)])
        others = [e for e in claim.active if e.source not in (item.source, ASSISTANT)]
        claim.active = [*others, replace(item, confidence=best)]

    def _apply_ending(self, item: Evidence, at: datetime) -> None:
        """Apply evidence that says that a value is no longer true."""
        name, value = claim_key(item)
        about = [c for c in self._open if c.key[0] == name and (item.value is None or c.key[1] == value)]
        losers = [c for c, status in self._ranking()[1].items() if status == "rejected"] if about else []
        ended = [earlier for claim in about for earlier in claim.active if self._overrules(item, earlier)]
        self._deactivate(ended, at, "ended")
        for claim in about:
            claim.denials += (item,)
        if self._rule != "side_by_side" and all(claim in losers for claim in self._open):
            # A value that had lost does not win just because the winner has ended.
            self._deactivate([earlier for claim in losers for earlier in claim.active], at, "superseded")
        self._assistant_only &= item.source == ASSISTANT

    def _overrules(self, item: Evidence, earlier: Evidence) -> bool:
        """Return whether `item` takes the place of `earlier`, rather than disagreeing with it."""
        if item.final or earlier.source == ASSISTANT:
            return True
        if earlier.final and item.source != ASSISTANT:
            return self._weight(item) >= LOSES_BELOW
        if item.source == earlier.source:
            return not _are_concurrent(earlier, item)
        if item.source == ASSISTANT or earlier.source == self._authority or self._rule == "side_by_side":
            return False
        if self._rule == "latest" or item.source == self._authority:
            return True
        if item.kind == "statement" or self._rule:
            return False
        # A reported change does not dispute what was true before, and people know their own lives.
        own_life = item.source == self._subject and self._name in KNOWN
        return self._weight(item) >= (LOSES_BELOW if own_life else self._weight(earlier))

    def _deactivate(self, evidence: Sequence[Evidence], at: datetime, status: Status) -> None:
        """Stop counting this evidence, and close each claim that is left with none."""
        gone = {item.id for item in evidence}
        for claim in list(self._open) if gone else ():
            claim.active = [item for item in claim.active if item.id not in gone]
            if not claim.active:
                held = claim.has_led or self._rule == "side_by_side"
                claim.status, claim.until = (status, at) if held else ("rejected", claim.since)
                self._open.remove(claim)

    def _discard(self, evidence: list[Evidence], status: Status) -> _ClaimedValue:
        """Record evidence as a claim that never held."""
        first = evidence[0]
        self.claims.append(_ClaimedValue(claim_key(first), first.at, evidence, status=status, until=first.at))
        return self.claims[-1]

    def _ranking(self) -> tuple[_ClaimedValue, dict[_ClaimedValue, Status]]:
        """Return the leading claim, and the status of each of the others, strongest first."""
        if len(self._open) == 1:
            return self._open[0], {}
        ranked = sorted(
            self._open, key=lambda c: (self._strength(c), time_order(c.evidence[-1])), reverse=True
        )
        if winners := self._winners(ranked):
            return winners[0], {claim: "rejected" for claim in ranked if claim is not winners[0]}
        undecided = callable(self._rule)
        return ranked[0], {
            c: "disputed" if undecided else _rival_status(self._strength(c)) for c in ranked[1:]
        }

    def _winners(self, ranked: list[_ClaimedValue]) -> list[_ClaimedValue]:
        """Return the claims that the app's policy prefers, best first, or none if it has no preference."""
        if backed := [c for c in ranked if any(item.source == self._authority for item in c.active)]:
            return backed
        if self._rule == "latest":
            return sorted(ranked, key=lambda claim: time_order(claim.evidence[-1]), reverse=True)
        if self._rule == "most_trusted":
            trust = self._policy.trust
            return sorted(ranked, key=lambda claim: -max(trust.get(e.source, 1) for e in claim.active))
        if not callable(self._rule):
            return []
        rivals = [self._fact(claim, 0, {}) for claim in ranked]
        try:
            chosen = self._rule(rivals)
            return [] if chosen is None else [ranked[rivals.index(chosen)]]
        except Exception as error:  # noqa: BLE001 (the conflict then shows as disputed)
            logger.warning("a conflict rule failed, so a person must decide: %s", describe(error))
            return []

    def _weight(self, item: Evidence) -> float:
        return round(item.confidence * self._policy.trust.get(item.source, 1), 6)

    def _strength(self, claim: _ClaimedValue) -> float:
        """Return the chance that at least one of a claim's sources is right."""
        if len(evidence := claim.active or claim.evidence) == 1:
            return self._weight(evidence[0])
        best: dict[str, float] = {}
        for item in evidence:
            best[item.source] = max(self._weight(item), best.get(item.source, 0))
        return round(1 - prod(1 - weight for weight in best.values()), 6)

    @staticmethod
    def _as_loser(fact: Fact, claim: _ClaimedValue, leader: _ClaimedValue) -> Fact:
        """Return a losing fact as superseded if it once led, and as rejected otherwise."""
        if claim.has_led and claim.since < leader.since:
            return replace(fact, status="superseded", until=leader.since)
        return replace(fact, status="rejected", until=claim.since)

    def _fact(self, claim: _ClaimedValue, version: int, names: Mapping[str, str]) -> Fact:
        last, name = claim.evidence[-1], claim.key[0]
        about_user = self._subject == USER and not last.context and last.source != ASSISTANT
        labels, is_core = last.labels, last.core
        if len(claim.evidence) > 1:
            labels = tuple(dict.fromkeys(label for item in claim.evidence for label in item.labels))
            is_core = any(item.core for item in claim.evidence)
        return Fact(
            subject=self._subject,
            attribute=names.get(name, last.attribute),
            value=last.value,
            confidence=self._strength(claim),
            status=claim.status,
            version=version,
            since=claim.since,
            until=claim.until,
            context=last.context,
            many=self._many,
            labels=labels,
            core=is_core
            or "safety" in labels
            or "instruction" in labels
            or (about_user and (name in CORE or name in self._policy.core)),
            evidence=tuple(map(self._citation, (*claim.evidence, *claim.denials))),
        )

    def _citation(self, item: Evidence) -> Citation:
        turn = item.parents[0] if item.parents else None
        weight = self._weight(item)
        return Citation(
            item.id, item.source, weight, item.at, item.kind, item.context, item.session, turn, item.span
        )


def _rival_status(weaker: float) -> Status:
    """Return the status of the weaker side of a conflict, given its strength."""
    return "disputed" if weaker > REVIEW_ABOVE else "pending" if weaker >= LOSES_BELOW else "rejected"
