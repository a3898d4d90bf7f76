import threading
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit_core import ConflictError, FactPolicy, Memory
from support import python

START = datetime(2024, 1, 1, tzinfo=UTC)


def status(chat, value, source, confidence=0.95, **options):
    chat.remember("order 1042", "status", value, source=source, confidence=confidence, **options)


def answer(chat):
    return [(fact.value, fact.status) for fact in chat.facts()]


@pytest.mark.parametrize("weaker_first", [False, True])
@pytest.mark.parametrize(
    ("weaker", "outcome"),
    [(0.95, "disputed"), (0.9, "pending"), (0.7, "pending"), (0.69, "current")],
)
def test_the_weaker_side_decides(chat, weaker, outcome, weaker_first):
    for claim in sorted(
        [(0.99, "delivered", "carrier"), (weaker, "lost", "support")], reverse=not weaker_first
    ):
        status(chat, claim[1], claim[2], claim[0])
    assert answer(chat) == [("delivered", outcome)]
    assert len(chat.conflicts()) == (outcome != "current")
    assert len(chat.history()) == 2
    if outcome == "pending":
        assert chat.facts()[0].rivals[0].confidence < weaker


def test_a_conflict_closes_when_a_source_comes_round(chat):
    status(chat, "delivered", "carrier")
    status(chat, "lost", "support")
    status(chat, "delivered", "support")
    assert answer(chat) == [("delivered", "current")]


def test_a_person_resolves_a_conflict_and_its_source_may_go_on(chat):
    status(chat, "delivered", "carrier", 0.99)
    status(chat, "lost", "support")
    chat.resolve("order 1042", "status", "lost")
    assert answer(chat) == [("lost", "current")]
    status(chat, "refunded", "support")
    assert answer(chat) == [("refunded", "current")]


def test_a_loser_does_not_win_when_the_winner_ends(chat):
    status(chat, "delivered", "carrier")
    status(chat, "lost", "forum", 0.4)
    status(chat, None, "carrier", kind="ending")
    assert chat.facts() == []


def test_a_weak_source_cannot_end_or_correct_a_strong_one(chat):
    status(chat, "delivered", "carrier")
    for kind in "ending", "retraction":
        status(chat, "delivered", "forum", 0.4, kind=kind)
    status(chat, "lost", "forum", 0.4, kind="correction")
    assert answer(chat) == [("delivered", "current")]


def test_users_may_report_a_change_in_their_life_but_not_in_their_account(chat):
    for attribute, old, new in ("home", "Ghent", "Leuven"), ("tier", "silver", "gold"):
        chat.remember("user", attribute, old, source="crm", confidence=0.99)
        chat.remember("user", attribute, new, source="user", confidence=0.9, kind="change")
    assert answer(chat) == [("Leuven", "current"), ("silver", "pending")]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({"conflicts": {"status": "latest"}}, ["returned"]),
        ({"conflicts": {"status": "most_trusted"}, "trust": {"carrier": 0.9, "after-sales": 0.8}}, ["lost"]),
        ({"authority": {"status": "carrier"}}, ["delivered"]),
        ({"conflicts": {"status": "side_by_side"}}, ["delivered", "lost", "returned"]),
        ({"conflicts": {"status": lambda facts: min(facts, key=lambda f: len(f.value))}}, ["lost"]),
    ],
)
def test_policies(with_policy, policy, expected):
    chat = with_policy(**policy)
    status(chat, "delivered", "carrier", 0.92)
    status(chat, "lost", "support", 0.75)
    status(chat, "returned", "after-sales", 0.99)
    assert answer(chat) == [(value, "current") for value in expected]


@pytest.mark.parametrize("rule", [lambda facts: None, lambda facts: 1 / 0, lambda facts: "delivered"])
def test_a_rule_that_picks_nothing_leaves_it_to_a_person(with_policy, rule):
    chat = with_policy(conflicts={"status": rule})
    status(chat, "delivered", "carrier")
    status(chat, "lost", "support", 0.3)
    assert answer(chat) == [("delivered", "disputed")]


def racing(memory, monkeypatch, *writes):
    """Run the writes on threads, none of which appends before all have read."""
    barrier, append, waited = threading.Barrier(len(writes)), memory._store.append, set()

    def late(*args, **options):
        if threading.get_ident() not in waited:
            waited.add(threading.get_ident())
            barrier.wait(30)
        return append(*args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(memory._store, "append", late)
        threads = [threading.Thread(target=write) for write in writes]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]


def test_concurrent_writes_of_one_source_are_a_conflict(memory, chat, monkeypatch):
    racing(memory, monkeypatch, lambda: status(chat, "lost", "app"), lambda: status(chat, "found", "app"))
    (fact,) = chat.facts()
    assert (fact.status, {fact.value, fact.rivals[0].value}) == ("disputed", {"lost", "found"})
    status(chat, "delivered", "app")
    assert answer(chat) == [("delivered", "current")]


def test_only_one_writer_gets_an_expected_version(memory, chat, monkeypatch):
    refused = []

    def write():
        try:
            status(chat, str(threading.get_ident()), "app", expected_version=0)
        except ConflictError as error:
            refused.append(error)

    racing(memory, monkeypatch, write, write, write)
    assert (len(refused), len(chat.history())) == (2, 1)


def test_processes_and_threads_leave_one_fact_each(chat, path):
    script = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        from memkit_core import Memory
        with Memory(sys.argv[1], embedder=None, background=False) as memory, ThreadPoolExecutor(4) as pool:
            chat = memory.session("ana", "monday")
            list(pool.map(lambda _: chat.remember("user", "hobby", "bees"), range(4)))
            chat.remember("user", "home", sys.argv[2])
            list(pool.map(lambda _: chat.update_state(lambda s: {"n": s.get("n", 0) + 1}), range(40)))
    """
    for process in [python(script, path, city) for city in ("Ghent", "Leuven")]:
        _, errors = process.communicate()
        assert process.returncode == 0, errors
    assert [fact.attribute for fact in chat.facts()] == ["hobby", "home"]
    assert (chat.state(), chat.state().revision) == ({"n": 80}, 80)


writes = st.lists(
    st.fixed_dictionaries(
        {
            "subject": st.sampled_from(["user", "user", "my sister", "Maren"]),
            "attribute": st.sampled_from(["home", "city", "likes", "dislikes", "sister", "alias"]),
            "value": st.sampled_from(["Maren", "maren", "Ghent", 7]),
            "source": st.sampled_from(["user", "crm", "assistant"]),
            "confidence": st.sampled_from([0.5, 0.8, 0.99]),
            "kind": st.sampled_from(["statement"] * 3 + ["change", "correction", "ending", "retraction"]),
            "at": st.integers(0, 3).map(lambda days: START + timedelta(days)),
        }
    ),
    min_size=4,
    max_size=25,
)


def outcome(writes, rule, *, reading):
    policy = FactPolicy(conflicts={"home": rule} if rule else {})
    with Memory(embedder=None, background=False, facts=policy) as memory:
        chat = memory.session("ana", "monday")
        for write in writes:
            chat.remember(**write)
            if reading:
                chat.context("where does my sister live?")
        return [
            [(str(f), f.status, f.confidence, f.version, f.since, f.until, f.sources) for f in facts]
            for facts in (chat.history(), chat.facts(), chat.facts(as_of=START + timedelta(1)))
        ]


@given(writes, st.sampled_from([None, "latest", "most_trusted", "side_by_side"]), st.data())
def test_arrival_order_never_changes_the_result(writes, rule, data):
    shuffled = data.draw(st.permutations(writes))
    assert outcome(shuffled, rule, reading=True) == outcome(writes, rule, reading=False)
