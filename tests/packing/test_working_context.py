from datetime import UTC, datetime

import pytest

from memkit_core import Memory, Message

FRIDAY = datetime(2023, 5, 12, 16, 30, tzinfo=UTC)


@pytest.fixture
def later(memory):
    return memory.session("ana", "later")


def line_with(words, text):
    [line] = [line for line in text.splitlines() if line.endswith(words)]
    return line


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("The ferry broke down yesterday", "[yesterday = 2023-05-11]"),
        ("The ferry broke down last month", "[last month = 2023-04]"),
        ("The ferry broke down last year", "[last year = 2022]"),
        ("The ferry broke down last week", "[last week = 2023-05-01 to 05-07]"),
        ("我上周三坐了 ferry", "[上周三 = 2023-05-03]"),
        ("The ferry broke down today, and I may go on 3 June 2023", None),
    ],
)
def test_a_relative_date_is_resolved_after_its_turn(chat, later, text, note):
    chat.add(text, at=FRIDAY)
    assert later.context("ferry").text.splitlines()[3:-1] == [f"user: {text}", *filter(None, [note])]


def test_yesterday_is_the_speakers(memory, later):
    memory.session("ana", "trip", timezone="Asia/Shanghai").add("The ferry sank yesterday", at=FRIDAY)
    at_home = memory.session("ana", "later", timezone="Asia/Shanghai").context("ferry").text
    assert at_home.splitlines()[2:-1:2] == ["2023-05-13:", "[yesterday = 2023-05-12]"]


def test_the_user_the_state_and_conflicts_come_before_recalled_turns(memory, chat, later):
    chat.add("The courier left a card about order 1042")
    chat.remember("user", "allergy", "cashews")
    chat.remember("order 1042", "status", "delivered", source="carrier", confidence=0.99)
    chat.remember("order 1042", "status", "lost", source="warehouse", confidence=0.99)
    later.update_state({"step": "payment"})
    memory.flush()
    text = later.context("Where is order 1042?").text
    places = [text.index(words) for words in ("cashews", "payment", "sources conflict", "The courier")]
    assert places == sorted(places)


def test_who_the_user_is_survives_a_crowd_of_turns(chat, later):
    chat.remember("user", "allergy", "cashews")
    chat.add_many(Message(f"Recipe {n} for dinner") for n in range(100))
    text = later.context("A recipe for dinner?", budget=100).text
    assert "cashews" in text
    assert "Recipe" in text


def test_facts_compete_for_a_few_slots(chat, later):
    for n in range(12):
        chat.remember("boat", f"cabin {n}", f"colour {n}")
    context = later.context("Tell me about cabin 7 of the boat")
    assert "colour 7" in context.text
    assert context.text.count("colour") <= 6
    assert [each.kind for each in context.report.cut if each.reason == "no slot"] == ["fact"]


def test_a_superseded_value_is_marked(memory, chat, later):
    chat.add("I live in Ghent", at=datetime(2023, 1, 1, tzinfo=UTC))
    chat.add("I moved to Leuven", at=FRIDAY)
    memory.flush()
    text = later.context("Do I live in Ghent?").text
    assert line_with("I live in Ghent", text).startswith("user [superseded, now user · home: Leuven]")
    assert text.count("Ghent") == 1


def test_a_withdrawn_statement_is_marked(memory, chat, later):
    chat.add_many([Message("I own a yacht"), Message("Just kidding")])
    memory.flush()
    assert line_with("I own a yacht", later.context("yacht").text) == "user [withdrawn]: I own a yacht"


@pytest.mark.parametrize("checked", [False, True])
def test_an_invented_answer_is_marked_before_and_after_the_background_check(checked):
    with Memory(embedder=None, background=False) as memory:
        chat = memory.session("ana", "monday")
        chat.add_many(
            [Message("Where is my order 1042?"), Message("Your order 1043 has shipped", "assistant")]
        )
        if checked:
            memory.flush()
        recalled = memory.session("ana", "later").context("Has the order shipped?").text
        assert line_with("has shipped", recalled).startswith("assistant [unverified")
        assert "[unverified" in chat.prompt([Message("When?")]).memory


def test_a_fact_that_the_history_states_is_not_injected(memory, chat):
    chat.add_many([Message("My name is Ana"), Message("Hello", "assistant")])
    memory.flush()
    assert chat.prompt([Message("What is my name?")]).memory == ""
    assert "name: Ana" in memory.session("ana", "later").prompt([Message("Hi")]).memory


def test_the_audit_trail_has_ids_and_figures(memory, chat, later):
    chat.add_many(Message(f"Ferry number {n} goes to island {n * 7}") for n in range(30))
    report = later.context("ferry", budget=150).report
    [event] = [event for event in memory.audit("ana") if event.action == "context"]
    assert event.ids == report.shown
    figures = [event.figures[name] for name in ("tokens", "saved", "cut", "crowded", "truncated")]
    assert figures == [report.tokens, report.saved, *[30 - len(report.shown)] * 2, 0]
