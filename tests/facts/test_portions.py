"""A read that resolves a portion of an attribute's evidence must find what resolving all of it finds."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from memkit_core import FactPolicy
from memkit_core.facts.conflicts import unended
from memkit_core.facts.known import KnownFacts
from memkit_core.facts.outdated import outdated_warning
from memkit_core.facts.portions import Portions
from memkit_core.facts.relevance import relevant_facts
from memkit_core.records.facts import PICKED, TENTATIVE, Evidence, EvidenceEnd
from memkit_core.records.turns import Turn

START = datetime(2024, 1, 1, tzinfo=UTC)
VALUES = ["figs", "olives", "plums", "dates", "pears", "the figs"]
ODDITIES = [
    *({"kind": kind} for kind in ("doubt", "doubt", "ending", "change", "correction", "retraction")),
    {"kind": "change", "replaces": "plums"},
    {"kind": "ending", "value": None},
    {"since": START},
    {"labels": (TENTATIVE,)},
    {"source": "shop"},
    {"context": "at work"},
    {"also": True},
    {"final": True},
]


class Unsplit(KnownFacts):
    def portions(self, slot):
        return Portions(self.evidence(slot), self._resolver(slot[0]))


def history(chance):
    """Return turns with the evidence that was read from them, not always in order, and some ends."""
    turns, evidence = {}, []
    for n in range(chance.randrange(4, 16)):
        at = START + timedelta(days=n - chance.choice([0] * 8 + [1, 5]))
        attribute, value = (
            chance.choice(["likes", "likes", "dislikes", *["snack"] * 4]),
            chance.choice(VALUES),
        )
        turn = turns[f"t{n}"] = Turn(id=f"t{n}", at=at, role="user", text=f"My {attribute} is {value}.")
        said = Evidence(at=at, parents=(turn.id,), subject="user", attribute=attribute, value=value, seen=n)
        said = replace(said, span=(0, len(turn.text)), position=n + 1)
        if chance.random() < 0.3:
            labels = chance.choice([(), (PICKED,), (PICKED, "safety")])
            evidence.append(replace(said, id=f"note {n}", attribute="note", value=turn.text, labels=labels))
        if chance.random() < 0.7:
            evidence.append(replace(said, **chance.choice([*ODDITIES, *[{}] * 50])))
    ends = {
        item.id: EvidenceEnd(
            at=item.at + timedelta(days=2), parents=(item.id,), never_true=chance.random() < 0.5
        )
        for item in evidence
        if chance.random() < 0.05
    }
    return turns, evidence, ends


def unnumbered(facts):
    return [replace(fact, version=0, rivals=tuple(unnumbered(fact.rivals))) for fact in facts]


@pytest.mark.parametrize("seed", range(4))
def test_portions_that_are_read_as_they_grow_give_what_the_whole_gives(seed):
    chance = random.Random(seed)
    for _ in range(60):
        turns, evidence, ends = history(chance)
        records = turns | {item.id: item for item in evidence}
        known, kept = KnownFacts([], ends, FactPolicy(), records), []
        for item in evidence:
            known.add([item])
            kept.append(item)
            if chance.random() < 0.1 and known.remove(misread := chance.choice(kept)):
                kept.remove(misread)
            if chance.random() < 0.3:
                outdated_warning(known, turns["t0"], records)
                relevant_facts(known, "figs", START, records)

        whole = Unsplit(kept, ends, FactPolicy(), records)
        for slot in whole.slots():
            versions = unnumbered(whole.versions(slot))
            portions, values = known.portions(slot), [item.value for item in whole.evidence(slot)]
            assert unnumbered(known.standing(slot, portions.versions_of(values, 0, ()))) == versions
            *stored, new = whole.evidence(slot)
            earlier = KnownFacts([item for item in kept if item is not new], ends, FactPolicy(), records)
            if stored and slot[1] != "note":
                assert unnumbered(earlier.portions(slot).versions_of(values, 2, [new])) == versions
            last = known.standing(slot, portions.last_versions(values))
            assert unended(unnumbered(last)) == unended(versions)
            for item in whole.evidence(slot):
                near = unnumbered(known.standing(slot, *portions.versions_around([item])))
                own = [[f for f in fs if item.id in (c.id for c in f.support)] for fs in (near, versions)]
                assert own[0] == own[1]
        for turn in turns.values():
            assert outdated_warning(known, turn, records) == outdated_warning(whole, turn, records)
        for question in "What is my snack?", "Do I like figs?":
            lines = [relevant_facts(each, question, START, records) for each in (known, whole)]
            assert [sorted(part) for part in lines[0]] == [sorted(part) for part in lines[1]]
