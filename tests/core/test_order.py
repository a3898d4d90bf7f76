"""What came first: when clocks step back, imports lack times, and histories are resent in a new order."""

import time
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit_core import Memory, Message
from support import Clock

TOWNS = ["Porto", "Ghent", "Lyon", "Riga", "Oslo"]


def homes(chat):
    return [fact.value for fact in chat.facts(attribute="home")]


@given(
    st.booleans(),
    st.lists(
        st.tuples(st.sampled_from([-400 * 86400, -3600, -30, 0, 5]), st.booleans()), min_size=2, max_size=5
    ),
)
def test_the_later_word_holds_whatever_the_clock_does(flushes, steps):
    with Memory(embedder=None, background=False, clock=(clock := Clock())) as memory:
        chat = memory.session("ana", "monday")
        for town, (seconds, spoken) in zip(TOWNS, steps, strict=False):
            clock.advance(seconds=seconds)
            chat.add(f"I moved to {town}") if spoken else chat.remember("user", "home", town, source="user")
            if flushes or town == TOWNS[len(steps) - 1]:
                memory.flush()
                assert homes(chat) == [town]


def test_a_time_that_the_app_gave_still_decides():
    with Memory(embedder=None, background=False, clock=(clock := Clock())) as memory:
        chat = memory.session("ana", "monday")
        chat.add("I live in Ghent")
        chat.add("I live in Porto", at=clock() - timedelta(seconds=2))
        memory.flush()
        assert homes(chat) == ["Ghent"]


def test_background_work_goes_on_after_the_clock_steps_back(path, monkeypatch):
    with Memory(path, embedder=None, confirmation_window=0) as memory:
        chat, real = memory.session("ana", "monday"), time.time
        with monkeypatch.context() as ahead:
            ahead.setattr(time, "time", lambda: real() + 3600)
            chat.add("I live in Porto")
            memory.flush()
        chat.add("I moved to Ghent")
        while homes(chat) != ["Ghent"]:  # The test's timeout ends this if the work is stalled.
            time.sleep(0.05)


def test_an_import_without_times_is_older_than_what_was_said(memory, chat):
    chat.add("I moved to Riga")
    old = [{"role": "user", "content": f"I live in {town}"} for town in ("Porto", "Ghent", "Lyon")]
    for length in 2, 3:
        memory.import_messages({"old": old[:length]}, "ana")
        memory.flush()
    assert [fact.value for fact in chat.history("user", "home")] == ["Porto", "Ghent", "Lyon", "Riga"]


@pytest.mark.parametrize("spoke", [False, True])
def test_imports_without_times_follow_one_another(memory, chat, spoke):
    if spoke:
        chat.add("I moved to Riga in 2009")
        chat.remember("user", "home", "Oslo", source="user")
        memory.flush()
    for town in "Porto", "Ghent":
        memory.import_messages({town: [{"role": "user", "content": f"I live in {town}"}]}, "ana")
    memory.flush()
    assert [fact.value for fact in chat.history("user", "home")] == (
        ["Riga", "Porto", "Ghent", "Oslo"] if spoke else ["Porto", "Ghent"]
    )


def test_an_older_export_replaces_nothing(memory, chat, tmp_path):
    with Memory(embedder=None, background=False, clock=Clock()) as old:
        old.session("ana", "old").add("I live in Porto")
        old.export(tmp_path / "old.jsonl")
    chat.add("I live in Riga")
    memory.import_file(tmp_path / "old.jsonl")
    memory.flush()
    assert homes(chat) == ["Riga"]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (2, 3, 0, 1)])
@pytest.mark.parametrize("times", [(1, 2, 3, 4), (1, 1, 2, 2)])
def test_a_newest_first_import_is_put_in_order(memory, order, times):
    rows = [
        {"role": ("user", "assistant")[n % 2], "content": f"line {n}", "created_at": 1_710_000_000 + times[n]}
        for n in order
    ]
    for _ in range(2):
        memory.import_messages({"old": rows}, "ana")
    assert [message.text for message in memory.session("ana", "old").messages()] == [
        f"line {n}" for n in range(4)
    ]


def test_an_import_whose_answers_were_timed_by_a_slow_clock_stays_as_it_is(memory):
    roles, times = ["system", "user", "assistant", "user", "assistant"], [9000, 4000, 410, 4020, 430]
    rows = [
        {"role": role, "content": f"{at}", "ts": 1_710_000_000 + at}
        for role, at in zip(roles, times, strict=True)
    ]
    memory.import_messages({"old": rows}, "ana")
    assert [int(message.text) for message in memory.session("ana", "old").messages()] == times


def test_a_clock_that_was_once_far_ahead_dates_no_other_fact():
    with Memory(embedder=None, background=False, clock=(clock := Clock())) as memory:
        chat = memory.session("ana", "monday")
        clock.advance(days=365)
        chat.add("I work as a nurse")
        clock.advance(days=-365)
        chat.add("I live in Ghent")
        memory.flush()
        assert chat.facts(attribute="home")[0].since == clock()


@pytest.mark.parametrize("what", ["prompt and window", "prompt", "answer"])
def test_storage_grows_with_what_is_said(tmp_path, what):
    def size(exchanges):
        with Memory(embedder=None, background=False) as memory:
            chat, history = memory.session("ana", "monday"), []
            for n in range(exchanges):
                history += [Message(f"question {n}"), Message(f"answer {n}", "assistant")]
                if what == "answer":
                    chat.set_messages([*history[:-1], Message(f"draft {n}", "assistant")])
                system = [Message(f"The time is {n}", "system")] * (what != "answer")
                windowed = what == "prompt and window"
                chat.set_messages([*system, *history[-10 if windowed else 0 :]], keep_earlier=windowed)
            memory.export(tmp_path / "all.jsonl")
        return (tmp_path / "all.jsonl").stat().st_size

    assert size(80) < 4.6 * size(20)


@given(st.lists(st.lists(st.integers(0, 11), unique=True), min_size=1, max_size=6), st.booleans())
def test_a_transcript_is_whatever_order_it_was_last_given(tmp_path_factory, orders, long):
    with Memory(embedder=None, background=False) as memory, Memory(embedder=None, background=False) as copy:
        chat = memory.session("ana", "monday")
        middle = [f"m{n}" for n in range(260 * long)]
        for order in orders:
            ids = [*map(str, order[:3]), *middle, *map(str, order[3:])]
            chat.set_messages([Message(f"line {id_}", id=id_) for id_ in ids], withdraw=False)
            assert [message.id for message in chat.messages()] == ids
            assert [message.id for message in chat.messages(last=2)] == ids[-2:]
            assert [message.id for message in chat.prompt(budget=9000, recall=False).messages] == ids
        memory.export(path := tmp_path_factory.mktemp("order") / "all.jsonl")
        copy.import_file(path)
        assert copy.session("ana", "monday").messages() == chat.messages()
