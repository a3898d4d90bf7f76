"""A view's evidence, and the facts that follow from the part of it that a session may see."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from typing import Any, Protocol, TypeVar, cast

from msgspec.structs import replace

from memkit_core.facts.conflicts import MAY_BE_VAGUE, current, holds_many, resolve_versions, unended
from memkit_core.facts.fact import Fact
from memkit_core.facts.groups import time_order
from memkit_core.facts.incremental import Resolve, ResolvedVersions
from memkit_core.facts.names import EntityNames, gives_a_name
from memkit_core.facts.policy import FactPolicy
from memkit_core.facts.portions import ByTime, ByValue
from memkit_core.facts.restating import following, holds
from memkit_core.facts.vocabulary import attribute_key, canonical, subject_key
from memkit_core.records import Record
from memkit_core.records.base import Domains
from memkit_core.records.facts import USER, Evidence, EvidenceEnd
from memkit_core.records.turns import Mark
from memkit_core.turns.index import OnTurns, Turns

#: A wrong clock or time zone can put a time this far ahead. Any later time is taken to be in the future.
CLOCK_TOLERANCE = timedelta(hours=14)
_MOST_CACHED = 8
_BYTES_PER_EVIDENCE = 1500

#: A slot names one attribute of one entity, by the entity's key and the `attribute_key`.
Slot = tuple[str, str]


class IncrementalIndex(Protocol):
    """An index over the known facts, which is told of each slot that changes, and of its new evidence.

    It may go on listing evidence that was removed, so what it finds must be resolved before it is used.
    """

    def update(self, known: "KnownFacts", changes: Mapping[Slot, list[Evidence]], /) -> None: ...


T = TypeVar("T", bound=IncrementalIndex)


class KnownFacts:
    """The facts that one set of domains may see. Evidence is resolved when its facts are first asked for."""

    def __init__(
        self,
        evidence: Sequence[Evidence],
        ends: Mapping[str, EvidenceEnd],
        policy: FactPolicy,
        records: Container[str],
        as_of: datetime | None = None,
    ) -> None:
        self.policy = policy
        #: These are the ids of the log's records, among which a cleared turn is not.
        self.records = records
        self.names = EntityNames(evidence, lambda items: resolve_versions("", items, policy, ends))
        #: This holds the evidence by the entity's key, and then by the attribute's key.
        self.entities: dict[str, dict[str, list[Evidence]]] = {}
        #: This holds the evidence that was read from each turn.
        self.by_turn: dict[str, tuple[Evidence, ...]] = {}
        self.ends, self._as_of = ends, as_of
        self._spelling: dict[str, tuple[datetime, str]] = {}
        self._resolved: dict[Slot, ResolvedVersions] = {}
        self._with_unstored: dict[Slot, tuple[ResolvedVersions, list[Evidence], list[Fact]]] = {}
        #: Each split is kept with the number of pieces of evidence that it has taken.
        self._splits: dict[Slot, tuple[ByValue | ByTime | None, int]] = {}
        #: A portion's versions are under the id of its first evidence, with its size and its last id.
        self._of_portions: dict[str, tuple[tuple[int, str], list[Fact]]] = {}
        #: Each change is a slot, and at the same index the evidence that was added, or None for a removal.
        self._changed_slots: list[Slot] = []
        self._added: list[Evidence | None] = []
        self._revisions: Counter[Slot] = Counter()
        self._indexes: dict[object, tuple[IncrementalIndex, int]] = {}
        self._followed: dict[Slot, tuple[list[Fact], int, list[Fact]]] = {}
        self.add(evidence)

    def add(self, evidence: Sequence[Evidence]) -> None:
        filed: dict[tuple[str, str], tuple[Slot, list[Evidence]]] = {}
        by_turn, slots = self.by_turn, []
        for item in evidence:
            slot, items = filed.get((item.subject, item.attribute)) or self._filing(item)
            if item.subject == USER:  # What any other subject means may depend on the time.
                filed[USER, item.attribute] = slot, items
            items.append(item)
            slots.append(slot)
            if item.parents:
                by_turn[item.parents[0]] = (*by_turn.get(item.parents[0], ()), item)
        self._note_changes(slots, evidence)

    def remove(self, item: Evidence) -> bool:
        """Take out a turn's evidence. Return False if names may rest on it, so that all must be read anew."""
        evidence = self.evidence(slot := self.slot_of(item))
        if (
            gives_a_name(item)
            or item is evidence[0]
            or self._spelling.get(slot[0]) == (item.at, item.subject)
        ):
            return False
        evidence.remove(item)
        self.by_turn[item.parents[0]] = tuple(e for e in self.by_turn[item.parents[0]] if e is not item)
        self._resolved.pop(slot, None)
        self._of_portions.clear()
        if self._splits.get(slot, (None, 0))[0]:
            del self._splits[slot]
        self._note_changes([slot], [None])
        return True

    def _note_changes(self, slots: Sequence[Slot], added: Sequence[Evidence | None]) -> None:
        self._changed_slots += slots
        self._added += added
        self._revisions.update(slots)

    def _filing(self, item: Evidence) -> tuple[Slot, list[Evidence]]:
        """Return the slot and the list to which new evidence belongs, and note how it spells its subject."""
        entity, name = slot = self.slot_of(item)
        attributes, first = self.entities.setdefault(entity, {}), (item.at, item.subject)
        if USER != entity == subject_key(item.subject) and first < self._spelling.setdefault(entity, first):
            self._spelling[entity] = first
            self._of_portions.clear()
            for other in attributes:
                self._resolved.pop((entity, other), None)
        return slot, attributes.setdefault(name, [])

    def revision(self, slot: Slot) -> int:
        """Return a number that grows whenever a slot's versions may change. A note follows any fact."""
        return len(self._changed_slots) if slot[1] == "note" else self._revisions[slot]

    def slot_of(self, item: Evidence) -> Slot:
        return self.names.entity(subject_key(item.subject), item.at), attribute_key(item.attribute)

    def evidence(self, slot: Slot) -> list[Evidence]:
        return self.entities.get(slot[0], {}).get(slot[1], [])

    def updated_index(self, make: Callable[[], T]) -> T:
        """Return the index that `make` builds, updated with the slots that changed since its last use."""
        index, seen = self._indexes.get(make) or (make(), 0)
        if seen < len(self._changed_slots):
            changes: dict[Slot, list[Evidence]] = defaultdict(list)
            for slot, item in zip(self._changed_slots[seen:], self._added[seen:], strict=True):
                changes[slot] += [item] if item else []
            index.update(self, changes)
        self._indexes[make] = index, len(self._changed_slots)
        return cast(T, index)

    def entity(self, subject: str) -> str:
        """Return the key of the entity that has this name, alias or role."""
        return self.names.entity(subject_key(subject))

    def name(self, entity: str) -> str:
        """Return an entity's name as it was first written."""
        if entity in self._spelling and entity != USER:
            return self._spelling[entity][1]
        return self.names.spelling.get(entity, entity)

    def versions(self, slot: Slot, unstored: Sequence[Evidence] = ()) -> list[Fact]:
        """Return an attribute's versions, as they will be once any `unstored` evidence is stored."""
        versions = self._own_versions(slot, unstored)
        if slot[1] != "note":
            return versions
        basis, revision, followed = self._followed.get(slot) or (None, 0, [])
        if basis is not versions or revision != self.revision(slot):
            followed = list(map(self._following_facts, versions))
            self._followed[slot] = versions, self.revision(slot), followed
        return followed

    def split(self, slot: Slot) -> ByValue | ByTime | None:
        """Return an attribute's evidence in portions, or None if it can only be resolved as a whole."""
        if not (evidence := self.evidence(slot)):
            return None
        split, seen = self._splits.get(slot) or (self._new_split(slot, evidence[0]), 0)
        if seen < len(evidence):
            split = split if split and split.take(evidence[seen:]) else None
            self._splits[slot] = split, len(evidence)
        return split

    def versions_near(self, slot: Slot, item: Evidence) -> list[Fact]:
        """Return some consecutive versions, with those that a piece of evidence is for or against.

        Here and in the next two methods, versions are numbered only within their portion.
        """
        if not (split := self.split(slot)):
            return self.versions(slot)
        portion = split.of(item.value) if isinstance(split, ByValue) else split.around(item)
        return self._portion_versions(slot, portion)

    def last_versions(self, slot: Slot) -> list[Fact]:
        """Return some versions of an attribute, with all those that have not ended."""
        split = self.split(slot)
        return (
            self._portion_versions(slot, split.last()) if isinstance(split, ByTime) else self.versions(slot)
        )

    def versions_of(
        self, slot: Slot, values: Collection[Any], latest: int = 0, unstored: Sequence[Evidence] = ()
    ) -> list[Fact]:
        """Return some versions, oldest first, with those of these values and of the `latest` new values."""
        split = self.split(slot)
        if isinstance(split, ByTime) and split.continues_with(unstored):
            last = split.last(latest + 1)
            # A portion's last version is only there to end the one before it.
            earlier = [
                f for each in split.before(last, values) for f in self._portion_versions(slot, each)[:-1]
            ]
            return [*earlier, *map(self._following_facts, self._resolver(slot)([*last, *unstored]))]
        if not isinstance(split, ByValue) or any(item.value is None for item in unstored):
            return self.versions(slot, unstored)
        portions = {id(portion): portion for portion in (*map(split.of, values), *split.latest(latest))}
        named = (value for item in unstored for value in (item.value, item.replaces) if value is not None)
        changing = {id(portion): portion for portion in map(split.of, named)}
        chosen = [portion for key, portion in portions.items() if key not in changing]
        facts = [fact for portion in chosen for fact in self._portion_versions(slot, portion)]
        if changed := [*chain.from_iterable(changing.values()), *unstored]:
            facts += map(self._following_facts, self._resolver(slot)(changed))
        by_id = {item.id: item for item in chain(changed, *chosen)}
        return sorted(facts, key=lambda fact: time_order(by_id[fact.evidence[0].id]))

    def _new_split(self, slot: Slot, first: Evidence) -> ByValue | ByTime | None:
        if holds_many(slot[1], self.policy, self.names.is_vague(slot[0])):
            return ByValue(slot[1])
        return None if self._as_of or slot[1] in MAY_BE_VAGUE else ByTime(first, self.ends)

    def _portion_versions(self, slot: Slot, portion: Sequence[Evidence]) -> list[Fact]:
        if not portion:
            return []
        extent, cached = (len(portion), portion[-1].id), self._of_portions.get(portion[0].id)
        if not cached or cached[0] != extent:
            cached = self._of_portions[portion[0].id] = extent, self._resolver(slot)(portion)
        return list(map(self._following_facts, cached[1])) if slot[1] == "note" else cached[1]

    def _following_facts(self, note: Fact) -> Fact:
        """Return a note as it stands, given what has become of the facts whose words it holds."""
        if note.until or len(read := self.by_turn.get((last := note.support[-1]).turn or "", ())) < 2:
            return note
        said = [item for item in read if item.source not in self.policy.tools]
        for own in (item for item in said if item.id == last.id):
            held = (item for item in said if holds(own, item))
            return following(note, own, ((e, self.versions_near(self.slot_of(e), e)) for e in held))
        return note

    def _own_versions(self, slot: Slot, unstored: Sequence[Evidence]) -> list[Fact]:
        evidence = self.evidence(slot)
        resolved = self._resolved.get(slot) or ResolvedVersions([])
        if resolved.size < len(evidence):
            resolved = self._resolved[slot] = self._resolve(slot, resolved, evidence)
        if not unstored:
            return resolved.versions
        # The result is cached, because the firewall asks for it again for each sentence of an answer.
        basis, cached_for, versions = self._with_unstored.get(slot) or (None, [], [])
        if basis is not resolved or cached_for != list(unstored):
            versions = self._resolve(slot, resolved, [*evidence, *unstored]).versions
            self._with_unstored[slot] = resolved, list(unstored), versions
        return versions

    def slots(self, subject: str | None = None, attribute: str | None = None) -> list[Slot]:
        """Return the slots of a subject or an attribute, or all of them, with the user's first."""
        entities = self.entities if subject is None else [self.entity(subject)]
        if attribute is not None:
            slots = [(entity, attribute_key(attribute)) for entity in entities]
        else:
            slots = [(entity, name) for entity in entities for name in self.entities.get(entity, ())]
        return sorted(slots, key=lambda slot: (slot[0] != USER, slot))

    def history(self, subject: str | None = None, attribute: str | None = None) -> list[Fact]:
        """Return every version, including those of the opposite attribute, as "dislikes" is of "likes"."""
        return [fact for slot in self.slots(subject, attribute) for fact in self.versions(slot)]

    def about(self, entity: str) -> list[Fact]:
        """Return the current facts about the entity with this key."""
        return current(
            f for name in sorted(self.entities.get(entity, ())) for f in self.versions((entity, name))
        )

    def facts(
        self, subject: str | None = None, attribute: str | None = None, *, doubted: bool = False
    ) -> list[Fact]:
        """Return the current facts, of one subject or attribute if it is given, and any `doubted` ones."""
        found = (unended if doubted else current)(self.history(subject, attribute))
        return [f for f in found if attribute is None or canonical(f.attribute) == canonical(attribute)]

    def _resolve(
        self, slot: Slot, resolved: ResolvedVersions, evidence: Sequence[Evidence]
    ) -> ResolvedVersions:
        earlier = ResolvedVersions([]) if self._as_of else resolved
        return earlier.updated(evidence, self.ends, self._resolver(slot))

    def _resolver(self, slot: Slot) -> Resolve:
        subject, vague = self.name(slot[0]), self.names.is_vague(slot[0])
        return partial(
            resolve_versions, subject, policy=self.policy, ends=self.ends, as_of=self._as_of, vague=vague
        )


class StoredEvidence(OnTurns):
    """The part of a view that holds all evidence, with the records that end or withdraw it."""

    kinds = Evidence, EvidenceEnd, Mark

    def __init__(self, turns: Turns) -> None:
        super().__init__(turns)
        self.records: list[Evidence | EvidenceEnd | Mark] = []
        #: These are the ids of the evidence that a better reading of its turn has overruled.
        self.misread: set[str] = set()
        self._future_times: list[datetime] = []
        self._cache: dict[tuple[FactPolicy, Domains, datetime | None, str | None], KnownFacts] = {}

    @property
    def nbytes(self) -> int:
        return len(self.records) * _BYTES_PER_EVIDENCE * max(1, len(self._cache))

    def extend(self, records: Sequence[Record], /) -> None:
        evidence = [record for record in records if type(record) is Evidence]
        relevant = [
            r
            for r in records
            if isinstance(r, (Evidence, EvidenceEnd)) or (isinstance(r, Mark) and r.label != "unverified")
        ]
        self.records += relevant
        self.misread.update(r.parents[0] for r in relevant if type(r) is EvidenceEnd and r.misread)
        self._future_times += [item.at for item in evidence if item.at - item.recorded > CLOCK_TOLERANCE]
        if self._cache:
            self._update_cache(evidence, [r for r in relevant if not isinstance(r, Evidence)])

    def _update_cache(self, evidence: Sequence[Evidence], others: Sequence[EvidenceEnd | Mark]) -> None:
        """Bring the cached facts up to date with new records, or drop those that must be read anew."""
        turns = {self._turn_taken_back(record) for record in others}
        if None in turns or any(map(gives_a_name, evidence)):
            self._cache.clear()  # Earlier evidence may now count differently, or for someone else.
        for key, known in list(self._cache.items()):
            _, domains, _, space = key
            read = [item for turn in turns for item in known.by_turn.get(turn or "", ())]
            if all(known.remove(item) for item in read if not self._visible([item], domains, None)):
                known.add(self._visible(evidence, domains, space))
            else:
                del self._cache[key]

    def _turn_taken_back(self, record: EvidenceEnd | Mark) -> str | None:
        """Return the turn whose evidence a record takes out, or None if the record does something else."""
        if isinstance(record, Mark):
            return record.parents[0]
        misread = self._turns.by_id.get(record.parents[0]) if record.misread else None
        return misread.parents[0] if misread and misread.parents else None

    def facts_now(
        self, policy: FactPolicy, domains: Domains, now: datetime, space: str | None = None
    ) -> KnownFacts:
        """Return the facts that these domains may see now. Use the result only under the view's lock.

        Name the `space` when reading a shared log: its "user" is not the reader, and takes that name.
        """
        # The facts stay the same until the next future-dated evidence, so its time keys the cache.
        as_of = self.next_change(now)
        key = policy, domains, as_of, space
        if key not in self._cache:
            if len(self._cache) >= _MOST_CACHED:
                del self._cache[next(iter(self._cache))]
            self._cache[key] = self.facts_at(policy, domains, as_of, space)
        return self._cache[key]

    def next_change(self, now: datetime) -> datetime | None:
        """Return the last moment before the next future-dated evidence takes effect, if there is any."""
        horizon = now + CLOCK_TOLERANCE
        return min((at - timedelta.resolution for at in self._future_times if at > horizon), default=None)

    def facts_at(
        self, policy: FactPolicy, domains: Domains, at: datetime | None, space: str | None = None
    ) -> KnownFacts:
        """Return the facts that were true at a time, according to all the evidence that is stored today."""
        visible = (
            r for r in self.records if isinstance(r, EvidenceEnd) and r.domains <= domains and not r.misread
        )
        # If several records end the same evidence, the one that leaves it the least time counts.
        ends = {
            c.parents[0]: c for c in sorted(visible, key=lambda c: (not c.never_true, c.at), reverse=True)
        }
        evidence = self._visible((r for r in self.records if isinstance(r, Evidence)), domains, space)
        return KnownFacts(evidence, ends, policy, self._turns.by_id, at)

    def _visible(self, evidence: Iterable[Evidence], domains: Domains, space: str | None) -> list[Evidence]:
        """Return the evidence that these domains may see and that was neither misread nor withdrawn."""
        visible = [e for e in evidence if e.domains <= domains and e.id not in self.misread]
        if (marks := self._turns.marks).withdrawals:
            visible = [item for item in visible if not marks.withdraws(item, domains)]
        return [_owned_by(space, item) for item in visible] if space else visible

    @classmethod
    def from_records(cls, records: Sequence[Record]) -> "StoredEvidence":
        """Collect the evidence among these records, without a view."""
        stored = cls(Turns([record for record in records if isinstance(record, Mark)]))
        stored.extend(records)
        return stored


def _owned_by(space: str, item: Evidence) -> Evidence:
    """Return evidence from a shared space, with the space's name in place of "user" in its subject."""
    owner, possessive, role = subject_key(item.subject).partition("'s ")
    return replace(item, subject=space + possessive + role) if owner == USER else item
