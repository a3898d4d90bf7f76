from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from memkit_core import FactPolicy, Memory
from memkit_core.facts.conflicts import resolve_versions
from memkit_core.records.facts import Evidence
from support import Clock

SAID = [
    *(f"I live in {city}" for city in ("Ghent", "Porto", "Belgium")),
    *(f"I {verb} {food}" for verb in ("love", "hate") for food in ("olives", "figs")),
    "I moved to Lyon last week",
    "I moved to Porto",
    "I work at Norvik",
    "I work at a bank",
    "I don't like figs any more",
    "Sorry, typo, I live in Bruges",
    "Just kidding",
]


@given(st.lists(st.tuples(st.sampled_from(SAID), st.sampled_from([0, 1, 1, 30, -2])), max_size=12))
def test_a_history_that_is_read_as_it_grows_equals_one_read_afresh(tmp_path_factory, steps):
    path, clock = tmp_path_factory.mktemp("growth") / "memory.db", Clock()
    options = {"embedder": None, "background": False, "clock": clock}
    with Memory(path, **options) as memory:
        chat = memory.session("ana", "s")
        for text, days in steps:
            clock.advance(days=days)
            chat.add(text)
            memory.flush()
            seen = chat.history(), {hit.id: hit.marks for hit in chat.search("live work olives figs", k=20)}
            with Memory(path, **options) as fresh:
                anew = fresh.session("ana", "s")
                hits = anew.search("live work olives figs", k=20)
                assert seen == (anew.history(), {hit.id: hit.marks for hit in hits})


@given(st.randoms(use_true_random=True), st.sampled_from(["note", "likes", "order number"]))
def test_plain_statements_give_the_versions_that_a_replay_gives(chance, attribute):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    oddities = [{"final": True}, {"source": "shop"}, {"since": start}, {"kind": "doubt"}, {"value": None}]
    evidence = [
        Evidence(
            at=start + timedelta(days=chance.randrange(5)),
            parents=(f"turn {n}",),
            subject="user",
            attribute=attribute,
            confidence=chance.choice([0.3, 0.85, 1]),
            **{"value": chance.choice(["figs", "Figs.", "olives"])} | chance.choice([*oddities, *[{}] * 30]),
        )
        for n in range(chance.randrange(1, 8))
    ]
    replayed = resolve_versions("user", evidence, FactPolicy(), {}, as_of=start + timedelta(days=9))
    assert resolve_versions("user", evidence, FactPolicy(), {}) == replayed
