"""What an app edits or regenerates away is withdrawn. What only leaves its window is not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit_core import Memory, Message, ToolCall
from memkit_core.adapters import passages

HELLO = [Message("hi"), Message("Hello", "assistant")]
WARFARIN = [Message("I take warfarin"), Message("Warfarin thins the blood.", "assistant")]
LATER = [Message("Any good bakeries?"), Message("Try the station.", "assistant")]
FATHER = Message("My father takes aspirin")


def withdrawn(chat):
    chat.context("anything")
    return sorted(message.text for message in chat.messages(ids=chat.context("anything").report.withdrawn))


@pytest.mark.parametrize("keep_earlier", [False, True])
@pytest.mark.parametrize("learned", [False, True])
def test_an_edited_message_is_no_fact_and_is_not_fed_back(memory, chat, keep_earlier, learned):
    *_, said, _ = chat.set_messages(HELLO + WARFARIN)
    if learned:
        memory.flush()
    elsewhere = memory.session("ana", "tuesday")
    elsewhere.add("What do I take? Warfarin?")
    assert "I take warfarin" in elsewhere.prompt().memory
    chat.set_messages([*HELLO, FATHER], keep_earlier=keep_earlier)
    memory.flush()
    assert chat.facts(subject="user") == []
    for text in chat.prompt().memory, elsewhere.prompt().memory, chat.context("I take warfarin").text:
        assert "take warfarin" not in text
        assert "thins" not in text
    assert said not in [hit.id for hit in passages(chat, "warfarin", 5)]
    assert {hit.id: hit.marks for hit in chat.search("warfarin")}[said] == ("withdrawn",)
    assert "withdrawn" in chat.context("warfarin").report.why(said)


def test_going_back_to_a_branch_restores_it(memory, chat):
    for history in HELLO + WARFARIN, [*HELLO, FATHER], HELLO + WARFARIN + LATER:
        chat.set_messages(history)
        memory.flush()
    assert [fact.value for fact in chat.facts(attribute="medication")] == ["warfarin"]
    assert withdrawn(chat) == [FATHER.text]


@pytest.mark.parametrize(
    ("resent", "gone"),
    [
        (HELLO + WARFARIN + LATER[:1], LATER[1:]),
        ([*HELLO, FATHER], WARFARIN + LATER),
        ([*HELLO, FATHER, *WARFARIN[1:], *LATER], WARFARIN[:1]),
        ([Message("hey"), *HELLO[1:], *WARFARIN, *LATER], HELLO[:1]),
        (HELLO, WARFARIN + LATER),
        (HELLO[:1], HELLO[1:]),
        (HELLO + WARFARIN[:1], WARFARIN[1:]),
        ([Message("In summary: hello"), Message("OK", "assistant"), *WARFARIN, *LATER], []),
        ([*HELLO, Message("I take wa…"), *WARFARIN[1:], *LATER], []),
        (LATER, []),
        ([], []),
        ([FATHER], []),
        (HELLO + LATER, []),
        ([*HELLO, Message("In summary: some medicine"), *LATER], []),
        ([Message("Be brief.", "system"), *LATER, FATHER], []),
        ([*HELLO, Message("I take   warfarin\n"), *WARFARIN[1:], *LATER], []),
    ],
)
def test_only_an_edit_or_a_new_answer_withdraws(chat, resent, gone):
    chat.set_messages(HELLO + WARFARIN + LATER)
    chat.set_messages(resent)
    assert withdrawn(chat) == sorted(message.text for message in gone)


@pytest.mark.parametrize("keep_earlier", [False, True])
def test_a_first_message_is_known_to_be_edited_by_its_id(chat, keep_earlier):
    chat.set_messages([Message("I take warfarin", id="1"), *WARFARIN[1:]])
    chat.set_messages([Message(FATHER.text, id="1")], keep_earlier=keep_earlier)
    assert withdrawn(chat) == sorted(message.text for message in WARFARIN)
    assert [message.text for message in chat.messages()] == [FATHER.text]


@pytest.mark.parametrize("keep_earlier", [False, True])
@pytest.mark.parametrize("then", [[], [FATHER]])
def test_a_new_visit_that_opens_with_the_same_greeting_takes_nothing_back(chat, keep_earlier, then):
    greeting = Message("How can I help?", "assistant", id="greeting")
    chat.set_messages([greeting, *WARFARIN])
    chat.set_messages([greeting, *then], keep_earlier=keep_earlier)
    assert withdrawn(chat) == []


def test_each_edit_under_one_id_withdraws_the_one_before(chat):
    for drug in "aspirin", "warfarin", "insulin":
        chat.set_messages([Message(f"I take {drug}", id="1")])
    assert withdrawn(chat) == ["I take aspirin", "I take warfarin"]


def test_an_app_can_say_that_it_is_not_editing(chat):
    chat.set_messages(HELLO + WARFARIN)
    chat.set_messages(HELLO + LATER, withdraw=False)
    assert withdrawn(chat) == []


@pytest.mark.parametrize("shared", [False, True])
def test_a_quote_that_is_taken_back_does_not_stay_in_a_prompt_unmarked(memory, shared):
    other = memory.shared("club") if shared else memory.session("ana", "sunday")
    other.set_messages([*HELLO, Message("The launch is in Oslo.")])
    chat = memory.session("ana", "monday", shared="club")
    chat.add("Where is the launch?")
    assert "Oslo" in chat.prompt().memory
    other.set_messages([*HELLO, FATHER]) if shared else other.add("Scratch that, I was joking.")
    memory.flush()
    chat.add_many([Message("There.", "assistant"), Message("Where is the launch, again?")])
    assert all("[withdrawn" in line for line in chat.prompt().memory.splitlines() if "Oslo" in line)


def test_a_tools_result_outlives_a_regenerated_answer(chat):
    call = Message("", "assistant", tool_calls=(ToolCall("1", "track"),))
    chat.set_messages(
        [*HELLO[:1], call, Message("Parcel 77410 is in Kaunas", "tool", tool_call_id="1"), *HELLO[1:]]
    )
    chat.set_messages([*HELLO[:1], Message("Good morning", "assistant"), *LATER])
    assert withdrawn(chat) == ["", "Hello"]
    assert chat.verify("Parcel 77410 is in Kaunas.").ok


@given(st.integers(2, 24), st.integers(2, 8), st.booleans())
def test_a_sliding_window_withdraws_nothing(length, window, keep_earlier):
    history = [Message(f"line {n}" if n % 3 else "yes", ("user", "assistant")[n % 2]) for n in range(length)]
    with Memory(embedder=None, background=False) as memory:
        chat = memory.session("ana", "monday")
        for end in range(1, length + 1):
            chat.set_messages(history[:end][-window:], keep_earlier=keep_earlier)
        assert withdrawn(chat) == []
