"""Splits an attribute's evidence into portions, each of which gives the same versions alone as with the rest.

A read then resolves only the few portions that it needs, however long the history is. The versions that it
gets are numbered only within their portion.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from operator import attrgetter
from typing import Any

from memkit_core.facts.conflicts import MAY_BE_VAGUE, holds_many, resolve_versions
from memkit_core.facts.fact import Fact
from memkit_core.facts.groups import claim_key, is_plain_series, time_order
from memkit_core.facts.incremental import ResolvedVersions
from memkit_core.facts.policy import FactPolicy
from memkit_core.facts.vocabulary import attribute_key, canonical, fact_key
from memkit_core.records.facts import ASSISTANT, Evidence, EvidenceEnd

_time = attrgetter("at")
_circumstances = attrgetter("source", "attribute", "context", "many", "also", "final")


@dataclass(slots=True)
class Resolver:
    """All that is needed to turn the evidence on one subject into versions."""

    subject: str
    vague: bool
    policy: FactPolicy
    ends: Mapping[str, EvidenceEnd]
    as_of: datetime | None

    def __call__(self, evidence: Sequence[Evidence]) -> list[Fact]:
        return resolve_versions(self.subject, evidence, self.policy, self.ends, self.as_of, vague=self.vague)


def in_portions(name: str, evidence: Sequence[Evidence], resolve: Resolver) -> "Portions":
    """Return the portions that suit an attribute. They keep the list of `evidence`, which may only grow."""
    if evidence and holds_many(name, resolve.policy, resolve.vague):
        return ByValue(evidence, resolve)
    can_be_cut = evidence and not resolve.as_of and name not in MAY_BE_VAGUE
    return (ByTime if can_be_cut else Portions)(evidence, resolve)


class Portions:
    """An attribute's evidence as a single portion, which is always right. The subclasses split it."""

    def __init__(self, evidence: Sequence[Evidence], resolve: Resolver) -> None:
        self._evidence, self._resolve = evidence, resolve
        self._taken = 0
        self._whole = ResolvedVersions([])
        self._with_unstored: tuple[list[Evidence], list[Fact]] | None = None
        #: A portion's versions are under the id of its first evidence, with its size and its last id.
        self._of_portions: dict[str, tuple[tuple[int, str], list[Fact]]] = {}

    def updated(self) -> "Portions":
        """Take the evidence that was added. If that does not fit the split, return a single portion."""
        if self._taken == len(self._evidence):
            return self
        new, self._taken, self._with_unstored = self._evidence[self._taken :], len(self._evidence), None
        return self if self._take(new) else Portions(self._evidence, self._resolve).updated()

    def anew(self, resolve: Resolver) -> "Portions":
        """Return the same kind of portions with nothing worked out yet."""
        return type(self)(self._evidence, resolve)

    def versions(self, unstored: Sequence[Evidence] = ()) -> list[Fact]:
        """Return all versions, as they will be once any `unstored` evidence is stored."""
        if self._whole.size < len(self._evidence):
            self._whole = self._extended_to(self._evidence)
        if not unstored:
            return self._whole.versions
        # The result is cached, because the firewall asks for it again for each sentence of an answer.
        if not self._with_unstored or self._with_unstored[0] != list(unstored):
            self._with_unstored = list(unstored), self._extended_to([*self._evidence, *unstored]).versions
        return self._with_unstored[1]

    def is_whole(self, versions: list[Fact]) -> bool:
        """Tell whether these are all the versions, as `versions` gave them."""
        return versions is self._whole.versions

    def versions_of(self, values: Collection[Any], latest: int, unstored: Sequence[Evidence]) -> list[Fact]:
        """Return some versions, oldest first, with those of these values and of the `latest` new values."""
        return self.versions(unstored)

    def last_versions(self, values: Collection[Any] = ()) -> list[Fact]:
        """Return some versions, with all that have not ended.

        An attribute with many values gives only the versions of these `values`, and so none by default.
        """
        return self.versions()

    def versions_around(self, items: Collection[Evidence]) -> list[list[Fact]]:
        """Return runs of versions, oldest first, with those that this evidence is for or against."""
        return [self.versions()]

    def may_hold(self, new: Sequence[Evidence]) -> Sequence[Evidence]:
        """Return evidence that names every value which may have come to hold with the `new` evidence."""
        return new

    def may_have_ended(self, new: Sequence[Evidence]) -> Iterable[tuple[Any, Evidence]]:
        """Return the values that the `new` evidence may leave outdated, each with evidence that names it."""
        return ((item.value, item) for item in new)

    def evidence_if_only_stated(self, item: Evidence) -> Sequence[Evidence]:
        """Return all the evidence on a value if none of it can have ended the value, and otherwise none."""
        return ()

    def _take(self, new: Sequence[Evidence]) -> bool:
        return True

    def _extended_to(self, evidence: Sequence[Evidence]) -> ResolvedVersions:
        earlier = ResolvedVersions([]) if self._resolve.as_of else self._whole
        return earlier.updated(evidence, self._resolve.ends, self._resolve)

    def _versions_in(self, portion: Sequence[Evidence]) -> list[Fact]:
        if not portion:
            return []
        extent, cached = (len(portion), portion[-1].id), self._of_portions.get(portion[0].id)
        if not cached or cached[0] != extent:
            cached = self._of_portions[portion[0].id] = extent, self._resolve(portion)
        return cached[1]


class ByValue(Portions):
    """The evidence of an attribute with many values, such as notes, with a portion for each value."""

    def __init__(self, evidence: Sequence[Evidence], resolve: Resolver) -> None:
        super().__init__(evidence, resolve)
        self._name = attribute_key(evidence[0].attribute)
        #: A key's hash takes less room than a note's text, and two values may safely share a portion.
        self._portions: dict[int, list[Evidence]] = {}
        self._unfiled: list[Evidence] = []

    def versions_of(self, values: Collection[Any], latest: int, unstored: Sequence[Evidence]) -> list[Fact]:
        if any(item.value is None for item in unstored):
            return self.versions(unstored)
        newest = islice(reversed(self._filed().values()), latest) if latest else ()
        portions = {id(portion): portion for portion in (*map(self._of, values), *newest)}
        named = (value for item in unstored for value in (item.value, item.replaces) if value is not None)
        changing = {id(portion): portion for portion in map(self._of, named)}
        chosen = [portion for key, portion in portions.items() if key not in changing]
        facts = [fact for portion in chosen for fact in self._versions_in(portion)]
        if changed := [*chain.from_iterable(changing.values()), *unstored]:
            facts += self._resolve(changed)
        by_id = {item.id: item for item in chain(changed, *chosen)}
        return sorted(facts, key=lambda fact: time_order(by_id[fact.evidence[0].id]))

    def last_versions(self, values: Collection[Any] = ()) -> list[Fact]:
        return self.versions_of(values, 0, ())

    def versions_around(self, items: Collection[Evidence]) -> list[list[Fact]]:
        return [self.last_versions([item.value for item in items])]

    def may_have_ended(self, new: Sequence[Evidence]) -> Iterator[tuple[Any, Evidence]]:
        for item in self._unsettling(new):
            if item.replaces is not None:
                yield item.replaces, item
            yield from ((said.value, said) for said in (item, *self._of(item.value)))

    def evidence_if_only_stated(self, item: Evidence) -> Sequence[Evidence]:
        portion = self._of(item.value)
        return () if self._unsettling(portion) else portion

    def _unsettling(self, evidence: Sequence[Evidence]) -> list[Evidence]:
        """Return the evidence that may end a value. One of many holds for as long as it is only stated."""
        name, ends = self._name, self._resolve.ends
        return [
            e
            for e in evidence
            if e.kind != "statement" or e.attribute != name or e.replaces is not None or e.id in ends
        ]

    def _take(self, new: Sequence[Evidence]) -> bool:
        """Add evidence, and return False if it bears on every value, as an app's own name for them does."""
        self._unfiled += new
        names = {item.attribute for item in new}
        return all(item.value is not None for item in new) and all(canonical(name) == name for name in names)

    def _of(self, value: Any) -> list[Evidence]:
        """Return the portion of a value, which is empty if no evidence names it."""
        return self._filed().get(hash(fact_key(self._name, value)), [])

    def _filed(self) -> dict[int, list[Evidence]]:
        portions = self._portions
        for item in self._unfiled:
            own = portions.setdefault(hash(fact_key(self._name, item.value)), [])
            if item.replaces is not None:
                other = portions.setdefault(hash(fact_key(self._name, item.replaces)), own)
                if other is not own:
                    own += other
                    portions |= {key: own for key, portion in portions.items() if portion is other}
            own.append(item)
        self._unfiled = []
        return portions


class ByTime(Portions):
    """One speaker's evidence on an attribute with one value, cut wherever a plain statement changes that."""

    def __init__(self, evidence: Sequence[Evidence], resolve: Resolver) -> None:
        super().__init__(evidence, resolve)
        self._ordered: list[Evidence] = []

    def versions_of(self, values: Collection[Any], latest: int, unstored: Sequence[Evidence]) -> list[Fact]:
        if not (self._fits(unstored) and all(item.at > self._ordered[-1].at for item in unstored)):
            return self.versions(unstored)
        last = self._last(latest + 1)
        before = self._ordered[: -len(last)] if values else []
        portions = {each[0].id: each for each in (self._around(e) for e in before if e.value in values)}
        # A portion's last version is only there to end the one before it.
        earlier = [fact for portion in portions.values() for fact in self._versions_in(portion)[:-1]]
        return [*earlier, *self._resolve([*last, *unstored])]

    def last_versions(self, values: Collection[Any] = ()) -> list[Fact]:
        return self._versions_in(self._last())

    def versions_around(self, items: Collection[Evidence]) -> list[list[Fact]]:
        ordered = sorted({item.id: item for item in items}.values(), key=time_order)
        return [self._versions_in(self._around(item)) for item in ordered]

    def may_hold(self, new: Sequence[Evidence]) -> Sequence[Evidence]:
        return self._last()

    def _take(self, new: Sequence[Evidence]) -> bool:
        """Add evidence, and return False if it may reach past a cut, as a correction does."""
        self._ordered += new
        since = bisect_left(self._ordered, min(map(_time, new)), hi=len(self._ordered) - len(new), key=_time)
        self._ordered[since:] = sorted(self._ordered[since:], key=_time)
        return self._fits(new)

    def _around(self, item: Evidence) -> list[Evidence]:
        """Return the portion of a piece of evidence, with the statement that ends its last version."""
        place, size = bisect_left(self._ordered, item.at, key=_time), len(self._ordered)
        start = next(filter(self._is_cut, range(place, 0, -1)), 0)
        return self._ordered[start : next(filter(self._is_cut, range(place + 1, size)), size) + 1]

    def _last(self, most: int = 1) -> list[Evidence]:
        """Return the evidence of this many of the last portions."""
        cuts = filter(self._is_cut, range(len(self._ordered) - 1, 0, -1))
        return self._ordered[next(islice(cuts, most - 1, None), 0) :]

    def _fits(self, new: Sequence[Evidence]) -> bool:
        first = self._evidence[0]
        usual = first.source, first.attribute, "", False, False, False
        alike = set(map(_circumstances, new)) <= {usual} and first.source != ASSISTANT
        return alike and all(item.span and item.kind not in ("correction", "retraction") for item in new)

    def _is_cut(self, place: int) -> bool:
        """Tell whether the evidence at a place ends all that came before it, and depends on none of that."""
        earlier, later = pair = self._ordered[place - 1 : place + 1]
        if earlier.value == later.value or not is_plain_series(pair, self._resolve.ends):
            return False
        # Only resolving settles the order of evidence that has the same time.
        near = self._ordered[max(0, place - 2) : place + 2]
        return len(set(map(_time, near))) == len(near) and claim_key(earlier) != claim_key(later)
