"""Stored answers are checked, so that an invention is never recalled as if it were true."""

import pytest

from memkit_core import Firewall, Memory, Message, Rule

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


def marks_in_a_new_memory(store, clock, rules):
    firewall = Firewall(rules=rules)
    with Memory(store, embedder=None, background=False, clock=clock, firewall=firewall) as memory:
        return [hit.marks for hit in memory.session("ana", "s").search("shipped") if hit.role == "assistant"]


@pytest.fixture
def behind(path, clock):
    """A memory whose answer has waited a minute for the background, which never runs."""
    with Memory(path, embedder=None, background=False, clock=clock) as memory:
        memory.session("ana", "s").add("Order 88213 has shipped, they told me.", id="told")
        for n in range(70):
            memory.session("ana", "other").add(f"Shelf {n}", "tool")
        memory.session("ana", "s").add(ANSWER, "assistant")
        clock.advance(minutes=1)
        yield memory


def test_while_the_background_is_behind_only_one_process_checks_an_answer(behind, path, clock):
    asked = []
    rule = Rule("shipped", lambda sentence, evidence: asked.append(sentence), sources=["user"])
    assert marks_in_a_new_memory(path, clock, [rule]) == [("unverified",)]
    assert asked
    asked.clear()
    assert marks_in_a_new_memory(path, clock, [rule]) == [("unverified",)]
    assert not asked


def test_a_check_is_not_shared_with_a_process_that_has_other_rules(behind, path, clock):
    assert marks_in_a_new_memory(path, clock, []) == [()]
    assert marks_in_a_new_memory(path, clock, [Rule("shipped", "tracking")]) == [("unverified",)]


def test_a_shared_check_ends_with_the_evidence_that_it_rested_on(behind, path, clock):
    assert marks_in_a_new_memory(path, clock, []) == [()]
    behind.erase("ana", ids=["told"])
    assert marks_in_a_new_memory(path, clock, []) == [("unverified",)]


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
