"""The matching of subjects to entities, by which "Mare" and "my sister" may both be Maren."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from memkit_core.facts.fact import Fact
from memkit_core.facts.vocabulary import ACQUAINTANCES, RELATIVES, as_text, canonical, subject_key
from memkit_core.records.facts import ASSISTANT, USER, Evidence

#: For this long after "my friend Tom", "my friend" is Tom.
_JUST_NAMED = timedelta(minutes=10)
_NAMING = RELATIVES | {"alias", "name"}


def giving_names(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Return the evidence that names a relative or gives an entity another name."""
    attributes = {name for name in {item.attribute for item in evidence} if canonical(name) in _NAMING}
    naming = [item for item in evidence if item.attribute in attributes and item.source != ASSISTANT]
    return [item for item in naming if item.subject != USER or canonical(item.attribute) != "name"]


class EntityNames:
    """The aliases of entities, and the names of the people who have roles such as "user's sister"."""

    def __init__(self, evidence: Sequence[Evidence], resolve: Callable[[list[Evidence]], list[Fact]]) -> None:
        slots: dict[tuple[str, str], list[Evidence]] = defaultdict(list)
        for item in giving_names(evidence):
            slots[subject_key(item.subject), canonical(item.attribute)].append(item)
        #: This holds each name as it was written, by its key.
        self.spelling: dict[str, str] = {}
        self._by_role: dict[str, list[tuple[str, Fact]]] = defaultdict(list)
        owners_by_alias: dict[str, set[str]] = defaultdict(set)
        for (subject, attribute), items in sorted(slots.items()):
            if attribute == "name" and subject.rpartition("'s ")[2] not in RELATIVES:
                continue
            for fact in resolve(items):
                name = subject_key(as_text(fact.value))
                if attribute == "alias":
                    if fact.until is None and name != USER:
                        owners_by_alias[name].add(subject)
                elif fact.status not in ("retracted", "rejected"):
                    self.spelling[name] = as_text(fact.value)
                    self._by_role[subject if attribute == "name" else f"{subject}'s {attribute}"].append(
                        (name, fact)
                    )
        #: This gives the entity for each alias. An alias that two entities share names neither.
        self.aliases = {alias: min(owners) for alias, owners in owners_by_alias.items() if len(owners) == 1}

    def entity(self, key: str, at: datetime | None = None) -> str:
        """Return the entity that a subject's key meant at that time, or means now."""
        if key in self._by_role:
            key = self._person_in_role(key, at)
        passed: list[str] = []
        while key in self.aliases and key not in passed:
            passed.append(key)
            key = self.aliases[key]
        return min(passed[passed.index(key) :]) if key in passed else key

    def is_vague(self, entity: str) -> bool:
        """Return whether a key may stand for several people, whose values must not replace each other."""
        return _is_acquaintance(entity) or sum(fact.many for _, fact in self._by_role.get(entity, ())) > 1

    def _person_in_role(self, role: str, at: datetime | None) -> str:
        """Return the one person who had a role at that time, or else the role itself."""
        people = self._by_role[role]
        if _is_acquaintance(role):
            people = [(name, fact) for name, fact in people if at and _just_named(fact, at)]
        then = {name for name, fact in people if _held_at(fact, at)}
        if not then and all(
            at and at < fact.since and fact.evidence[0].kind != "change" for _, fact in people
        ):
            then = {name for name, _ in people}  # The person was mentioned before being named.
        return then.pop() if len(then) == 1 else role


def _is_acquaintance(entity: str) -> bool:
    owner, _, role = entity.rpartition("'s ")
    return bool(owner) and role in ACQUAINTANCES


def _just_named(fact: Fact, at: datetime) -> bool:
    return any(abs(at - citation.at) <= _JUST_NAMED for citation in fact.support)


def _held_at(fact: Fact, at: datetime | None) -> bool:
    if at is None:
        return fact.until is None
    return fact.since <= at and (fact.until is None or at < fact.until)
