"""Splits an attribute's evidence into portions, each of which gives the same versions alone as with the rest.

A read then resolves only the few portions that it needs, however long the history is.
"""

from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any

from memkit_core.facts.groups import claim_key, is_plain_series
from memkit_core.facts.vocabulary import canonical, fact_key
from memkit_core.records.facts import ASSISTANT, Evidence, EvidenceEnd

_time = attrgetter("at")
_circumstances = attrgetter("source", "attribute", "context", "many", "also", "final")


class ByValue:
    """The evidence of an attribute with many values, such as notes, with a portion for each value."""

    def __init__(self, name: str) -> None:
        self._name = name
        #: A key's hash takes less room than a note's text, and two values may safely share a portion.
        self._portions: dict[int, list[Evidence]] = {}
        self._unfiled: list[Evidence] = []

    def take(self, new: Sequence[Evidence]) -> bool:
        """Add evidence, and return False if it bears on every value, as an app's own name for them does."""
        self._unfiled += new
        names = {item.attribute for item in new}
        return all(item.value is not None for item in new) and all(canonical(name) == name for name in names)

    def of(self, value: Any) -> list[Evidence]:
        """Return the portion of a value, which is empty if no evidence names it."""
        return self._filed().get(hash(fact_key(self._name, value)), [])

    def latest(self, most: int) -> list[list[Evidence]]:
        """Return the portions of the values that were new most recently."""
        return list(islice(reversed(self._filed().values()), most))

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


class ByTime:
    """One speaker's evidence on an attribute with one value, cut wherever a plain statement changes that."""

    def __init__(self, first: Evidence, ends: Mapping[str, EvidenceEnd]) -> None:
        self._usual, self._ends = (first.source, first.attribute, "", False, False, False), ends
        self._ordered: list[Evidence] = []

    def take(self, new: Sequence[Evidence]) -> bool:
        """Add evidence, and return False if it may reach past a cut, as a correction does."""
        self._ordered += new
        since = bisect_left(self._ordered, min(map(_time, new)), hi=len(self._ordered) - len(new), key=_time)
        self._ordered[since:] = sorted(self._ordered[since:], key=_time)
        return self._fits(new)

    def continues_with(self, new: Sequence[Evidence]) -> bool:
        """Tell whether more evidence would only lengthen the last portion."""
        return all(item.at > self._ordered[-1].at for item in new) and self._fits(new)

    def around(self, item: Evidence) -> list[Evidence]:
        """Return the portion of a piece of evidence, with the statement that ends its last version."""
        place, size = bisect_left(self._ordered, item.at, key=_time), len(self._ordered)
        start = next(filter(self._is_cut, range(place, 0, -1)), 0)
        return self._ordered[start : next(filter(self._is_cut, range(place + 1, size)), size) + 1]

    def last(self, most: int = 1) -> list[Evidence]:
        """Return the evidence of this many of the last portions."""
        cuts = filter(self._is_cut, range(len(self._ordered) - 1, 0, -1))
        return self._ordered[next(islice(cuts, most - 1, None), 0) :]

    def before(self, last: Sequence[Evidence], values: Collection[Any]) -> list[list[Evidence]]:
        """Return the portions that have one of these values and come before the `last` ones, in order."""
        earlier = self._ordered[: -len(last)] if values else []
        portions = (self.around(item) for item in earlier if item.value in values)
        return list({portion[0].id: portion for portion in portions}.values())

    def _fits(self, new: Sequence[Evidence]) -> bool:
        alike = set(map(_circumstances, new)) <= {self._usual} and self._usual[0] != ASSISTANT
        return alike and all(item.span and item.kind not in ("correction", "retraction") for item in new)

    def _is_cut(self, place: int) -> bool:
        """Tell whether the evidence at a place ends all that came before it, and depends on none of that."""
        earlier, later = pair = self._ordered[place - 1 : place + 1]
        if earlier.value == later.value or not is_plain_series(pair, self._ends):
            return False
        # Only resolving settles the order of evidence that has the same time.
        near = self._ordered[max(0, place - 2) : place + 2]
        return len(set(map(_time, near))) == len(near) and claim_key(earlier) != claim_key(later)
