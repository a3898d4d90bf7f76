"""Stored answers are checked, so that an invention is never recalled as if it were true."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from memkit_core import Firewall, Memory, Message, Rule
from memkit_core.firewall import reads

ANSWER = "Thanks for waiting. Your order 88213 has shipped."
RECORD = '{"order_id": "88213", "status": "shipped"}'


def is_marked(memory):
    text = memory.session("ana", "later").context("has my order shipped? thanks for waiting").text
    assert ANSWER in text
    return "unverified" in text


@pytest.mark.parametrize("flushed", [False, True])
@pytest.mark.parametrize(
    ("turns", "marked"),
    [
        ([Message(ANSWER, "assistant")], True),
        ([Message(RECORD, "tool"), Message(ANSWER, "assistant")], False),
        ([Message(ANSWER, "assistant"), Message("So my order 88213 has shipped.")], True),
        ([Message(ANSWER, "assistant", unverified=())], False),
    ],
    ids=["invented", "grounded", "repeated by the user afterwards", "verified by the app"],
)
def test_an_answer_is_held_to_what_came_before_it(turns, marked, flushed):
    with Memory(embedder=None, background=False) as memory:
        memory.session("ana", "s").add_many(turns)
        if flushed:
            assert memory.flush() == []
        assert is_marked(memory) is marked


def test_the_mark_is_stored(path):
    with Memory(path, embedder=None) as memory:
        memory.session("ana", "s").add(ANSWER, role="assistant")
    with Memory(path, embedder=None, background=False) as memory:
        assert is_marked(memory)


def test_a_later_change_is_not_held_against_an_answer(memory, chat):
    chat.add_many([Message("I live in Lyon."), Message("You live in Lyon.", "assistant")])
    chat.add("I moved to Nantes.")
    memory.flush()
    text = memory.session("ana", "later").context("You live in Lyon?").text
    assert "You live in Lyon." in text
    assert "unverified" not in text


def test_a_rule_that_fails_marks_the_answer_and_stops_nothing_else(caplog):
    firewall = Firewall(rules=[Rule("shipped", lambda sentence, evidence: 1 / 0)])
    with Memory(embedder=None, background=False, firewall=firewall) as memory:
        chat = memory.session("ana", "s")
        chat.add_many([Message("I live in Lyon."), Message(RECORD, "tool"), Message(ANSWER, "assistant")])
        assert memory.flush() == []
        assert [fact.value for fact in chat.facts()] == ["Lyon"]
        assert is_marked(memory)
    assert "ZeroDivisionError" in caplog.text


def test_a_value_that_had_already_changed_is_marked_whatever_changes_later(memory, chat):
    chat.add("I live in Lyon.")
    chat.add("I moved to Nantes.")
    chat.add("You live in Lyon.", role="assistant")
    chat.add("I moved to Lille.")
    memory.flush()
    assert "unverified" in memory.session("ana", "later").context("You live in Lyon?").text


def test_the_background_checks_an_answer_that_a_read_checked_before_its_facts_were_known():
    with Memory(embedder=None, background=False) as memory:
        chat = memory.session("ana", "s")
        chat.add_many([Message("I live in Lyon."), Message("I live in Nantes.")])
        chat.add("Your home is Lyon.", role="assistant")
        chat.add_many(Message(f"Shelf {n}", "tool") for n in range(40))
        assert chat.search("Your home is Lyon")
        memory.flush()
        [answer] = [hit for hit in chat.search("Your home is Lyon") if hit.role == "assistant"]
        assert "unverified" in answer.marks


@pytest.fixture
def read_anew(path, clock, monkeypatch):
    """A function that reads answers in a new memory, and returns their marks and how many it checked."""
    checked, check = [], reads.refused_spans
    monkeypatch.setattr(reads, "refused_spans", lambda *a, **k: checked.append(a) or check(*a, **k))

    def read(*rules):
        checked.clear()
        with Memory(path, embedder=None, background=False, clock=clock, firewall=Firewall(rules=rules)) as m:
            hits = m.session("ana", "s").search("shipped to Ghent")
            for thread in threading.enumerate():
                if thread.name == "memkit-call":
                    thread.join(1)
        return ["unverified" in hit.marks for hit in hits if hit.role == "assistant"], len(checked)

    return read


@pytest.fixture
def behind(path, clock):
    """A memory whose answers have waited a minute for the background, which never runs."""
    with Memory(path, embedder=None, background=False, clock=clock) as memory:
        chat = memory.session("ana", "s")
        chat.add("Order 88213 has shipped, they told me.", id="told")
        chat.remember("user", "home", "Ghent")
        memory.session("ana", "other").add_many(Message(f"Shelf {n}", "tool") for n in range(70))
        chat.add(f"{ANSWER} You live in Ghent.", "assistant")
        clock.advance(minutes=1)
        yield memory


def test_while_the_background_is_behind_only_one_process_checks_an_answer(behind, read_anew):
    rule = Rule("shipped", "tracking")
    assert read_anew(rule) == ([True], 1)
    assert read_anew(rule) == ([True], 0)


def test_the_checks_of_one_read_do_not_replace_each_other(behind, clock, read_anew, monkeypatch):
    for n in range(4):
        behind.session("ana", "s").add(f"Order 7731{n} has shipped to Ghent.", "assistant")
    clock.advance(minutes=1)
    # No note reaches the store before the read has ended, as when the store's writers are busy.
    writes, close = [], Memory.close
    monkeypatch.setattr(reads, "in_background", writes.append)
    monkeypatch.setattr(Memory, "close", lambda memory: ([write() for write in writes], close(memory)))
    marks, checked = read_anew()
    writes.clear()
    assert (checked, read_anew()) == (5, (marks, 0))


def test_a_check_is_not_shared_with_a_process_that_has_other_rules(behind, read_anew):
    assert read_anew() == ([False], 1)
    assert read_anew(Rule("shipped", "shipped", sources=["user"])) == ([False], 1)
    assert read_anew(Rule("shipped", "tracking", sources=["user"])) == ([True], 1)
    assert read_anew(Rule("shipped", lambda *_: 1 / 0, sources=["user"])) == ([True], 1)
    assert read_anew(Rule("shipped", lambda *_: True, sources=["user"])) == ([False], 1)


@pytest.mark.parametrize("how", ["erase", "retract"])
def test_a_shared_check_ends_with_the_evidence_that_it_rested_on(behind, read_anew, how):
    assert read_anew() == ([False], 1)
    if how == "erase":
        behind.erase("ana", ids=["told"])
    else:
        behind.session("ana", "s").retract("user", "home", "Ghent")
    assert read_anew() == ([True], 1)


def test_a_read_that_checks_an_answer_waits_for_no_writer(behind, path):
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        with ThreadPoolExecutor() as pool:
            search = pool.submit(behind.session("ana", "s").search, "shipped to Ghent")
            done = wait([search], 20).done
            writer.rollback()
    assert done
    assert "assistant" in [hit.role for hit in search.result()]


def test_answers_that_were_set_aside_are_checked_after_retry(monkeypatch):
    def fail(*args, **kwargs):
        raise RuntimeError("a fault of this batch")

    with Memory(embedder=None, background=False) as memory:
        chat = memory.session("ana", "s")
        chat.add(ANSWER, role="assistant")
        with monkeypatch.context() as patch:
            patch.setattr("memkit_core.firewall.steps.refused_spans", fail)
            patch.setattr("memkit_core.background.stage._ATTEMPTS", 1)
            assert memory.flush()
        chat.add("Your kettle sounds nice.", role="assistant")
        memory.flush()
        memory.retry()
        assert memory.flush() == []
        assert is_marked(memory)


def test_a_stored_answers_reasoning_is_neither_checked_nor_recalled(memory, chat):
    chat.add("Where is my order?")
    text = "<think>Your order 55120 has shipped, or was it Paris?</think>I could not find that order."
    chat.add(text, "assistant")
    memory.flush()
    [hit] = chat.search("order", role="assistant")
    assert (hit.text, hit.marks) == ("I could not find that order.", ())
    assert "55120" not in chat.context("order 55120 Paris").text + chat.summary().text
    assert chat.messages()[-1].text == text
