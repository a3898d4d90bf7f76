"""A view's evidence, and the facts that follow from the part of it that a session may see."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Protocol, TypeVar, cast

from msgspec.structs import replace

from memkit_core.facts.conflicts import current, resolve_versions, unended
from memkit_core.facts.fact import Fact
from memkit_core.facts.names import EntityNames, giving_names
from memkit_core.facts.policy import FactPolicy
from memkit_core.facts.portions import Portions, Resolver, in_portions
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
        self._portions: dict[Slot, Portions] = {}
        #: Each change is a slot with the evidence that was added to it, which is none for a removal.
        self._changes: list[tuple[Slot, Sequence[Evidence]]] = []
        self._revisions: Counter[Slot] = Counter()
        self._indexes: dict[object, tuple[IncrementalIndex, int]] = {}
        #: All of an entity's notes are here as they stand, until the next change.
        self._notes: dict[Slot, list[Fact]] = {}
        self.add(evidence)

    def add(self, evidence: Sequence[Evidence]) -> None:
        added: dict[Slot, list[Evidence]] = defaultdict(list)
        #: The user's attributes are looked up once. What any other subject means may depend on the time.
        of_user: dict[str, list[Evidence]] = {}
        by_turn = self.by_turn
        for item in evidence:
            if item.subject != USER or (items := of_user.get(item.attribute)) is None:
                items = added[self._file_subject(item)]
                if item.subject == USER:
                    of_user[item.attribute] = items
            items.append(item)
            if item.parents:
                turn = item.parents[0]
                by_turn[turn] = (*by_turn[turn], item) if turn in by_turn else (item,)
        for slot, items in added.items():
            self.entities.setdefault(slot[0], {}).setdefault(slot[1], []).extend(items)
            self._record_change(slot, items)

    def remove(self, item: Evidence) -> bool:
        """Take out a turn's evidence. Return False if names may rest on it, so that all must be read anew."""
        evidence = self.evidence(slot := self.slot_of(item))
        if (
            giving_names([item])
            or item is evidence[0]
            or self._spelling.get(slot[0]) == (item.at, item.subject)
        ):
            return False
        evidence.remove(item)
        self.by_turn[item.parents[0]] = tuple(e for e in self.by_turn[item.parents[0]] if e is not item)
        self._resolve_anew(slot)
        self._record_change(slot, ())
        return True

    def _record_change(self, slot: Slot, added: Sequence[Evidence]) -> None:
        self._changes.append((slot, added))
        self._revisions[slot] += 1
        self._notes.clear()

    def _file_subject(self, item: Evidence) -> Slot:
        """Return the slot of new evidence, and note how it spells its subject."""
        entity, _ = slot = self.slot_of(item)
        first = item.at, item.subject
        is_earliest = entity not in self._spelling or first < self._spelling[entity]
        if is_earliest and USER != entity == subject_key(item.subject):
            self._spelling[entity] = first
            for name in self.entities.get(entity, ()):
                self._resolve_anew((entity, name))
        return slot

    def _resolve_anew(self, slot: Slot) -> None:
        if portions := self._portions.get(slot):
            self._portions[slot] = portions.anew(self._resolver(slot[0]))

    def revision(self, slot: Slot) -> int:
        """Return a number that grows whenever a slot's versions may change. A note follows any fact."""
        return len(self._changes) if slot[1] == "note" else self._revisions[slot]

    def slot_of(self, item: Evidence) -> Slot:
        return self.names.entity(subject_key(item.subject), item.at), attribute_key(item.attribute)

    def evidence(self, slot: Slot) -> list[Evidence]:
        return self.entities.get(slot[0], {}).get(slot[1], [])

    def updated_index(self, make: Callable[[], T]) -> T:
        """Return the index that `make` builds, updated with the slots that changed since its last use."""
        index, seen = self._indexes.get(make) or (make(), 0)
        if seen < len(self._changes):
            changes: dict[Slot, list[Evidence]] = defaultdict(list)
            for slot, added in self._changes[seen:]:
                changes[slot] += added
            index.update(self, changes)
        self._indexes[make] = index, len(self._changes)
        return cast(T, index)

    def entity(self, subject: str) -> str:
        """Return the key of the entity that has this name, alias or role."""
        return self.names.entity(subject_key(subject))

    def name(self, entity: str) -> str:
        """Return an entity's name as it was first written."""
        if entity in self._spelling and entity != USER:
            return self._spelling[entity][1]
        return self.names.spelling.get(entity, entity)

    def versions(self, slot: Slot) -> list[Fact]:
        """Return all of an attribute's versions, oldest first."""
        versions = self.portions(slot).versions()
        if slot[1] == "note" and slot not in self._notes:
            self._notes[slot] = list(map(self._following_facts, versions))
        return self._notes.get(slot, versions)

    def portions(self, slot: Slot) -> Portions:
        """Return an attribute's evidence in portions. Pass the versions that those give to `standing`."""
        if not (portions := self._portions.get(slot)):
            portions = in_portions(slot[1], self.evidence(slot), self._resolver(slot[0]))
            if not self.evidence(slot):
                return portions
        portions = self._portions[slot] = portions.updated()
        return portions

    def standing(self, slot: Slot, versions: list[Fact]) -> list[Fact]:
        """Return some versions of an attribute as they stand, for a note follows the facts that it holds."""
        if slot[1] != "note":
            return versions
        is_whole = self.portions(slot).is_whole(versions)
        return self.versions(slot) if is_whole else list(map(self._following_facts, versions))

    def _following_facts(self, note: Fact) -> Fact:
        """Return a note as it stands, given what has become of the facts whose words it holds."""
        if note.until or len(read := self.by_turn.get((last := note.support[-1]).turn or "", ())) < 2:
            return note
        said = [item for item in read if item.source not in self.policy.tools]
        for own in (item for item in said if item.id == last.id):
            held = (item for item in said if holds(own, item))
            near = ((e, run) for e in held for run in self.portions(self.slot_of(e)).versions_around([e]))
            return following(note, own, near)
        return note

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

    def _resolver(self, entity: str) -> Resolver:
        return Resolver(self.name(entity), self.names.is_vague(entity), self.policy, self.ends, self._as_of)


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
            if type(r) is Evidence or type(r) is EvidenceEnd or (type(r) is Mark and r.label != "unverified")
        ]
        self.records += relevant
        self.misread.update(r.parents[0] for r in relevant if type(r) is EvidenceEnd and r.misread)
        self._future_times += [item.at for item in evidence if item.at - item.recorded > CLOCK_TOLERANCE]
        if self._cache:
            self._update_cache(evidence, [r for r in relevant if not isinstance(r, Evidence)])

    def _update_cache(self, evidence: Sequence[Evidence], others: Sequence[EvidenceEnd | Mark]) -> None:
        """Bring the cached facts up to date with new records, or drop those that must be read anew."""
        turns = {self._turn_taken_back(record) for record in others}
        if None in turns or giving_names(evidence):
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
            r for r in self.records if type(r) is EvidenceEnd and r.domains <= domains and not r.misread
        )
        # If several records end the same evidence, the one that leaves it the least time counts.
        ends = {
            c.parents[0]: c for c in sorted(visible, key=lambda c: (not c.never_true, c.at), reverse=True)
        }
        evidence = self._visible([r for r in self.records if type(r) is Evidence], domains, space)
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
