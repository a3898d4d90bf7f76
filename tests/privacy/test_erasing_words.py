"""An erasure finds words however they are written, and takes no more than it was asked to."""

import base64
import html
import json
import sqlite3
from contextlib import closing
from urllib.parse import quote
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit_core import Memory, Message, StoreError, ToolCall
from memkit_core.adapters import Native
from support import raw_bytes

EVERYTHING = "I'm Ana, I live in Ghent, I'm allergic to peanuts and I work as a nurse"
SPELLINGS = [
    lambda text: json.dumps({"body": text}),
    lambda text: json.dumps([text], ensure_ascii=False),
    lambda text: f"Result: {[text]!a}",
    lambda text: json.dumps({text: 1}),
]
PLACES = [
    lambda text: Message(text, "tool", tool_call_id="1"),
    lambda text: Message("", "assistant", tool_calls=(ToolCall("1", "send", text),)),
    lambda text: Message("See this", metadata={"notes": [text]}),
    lambda text: Message("See this", metadata={text: 1}),
    lambda text: Message("See this", native=Native("x", json.dumps({"artifact": text}))),
    lambda text: Message(
        "See this", native=Native("x", json.dumps({"data": base64.b64encode(text.encode()).decode()}))
    ),
    lambda text: Message(f"https://example.com/?q={quote(text)}"),
    lambda text: Message(html.escape(text).encode("ascii", "xmlcharrefreplace").decode()),
]


def texts(chat):
    return [message.text for message in chat.messages()]


def known(chat):
    return {fact.attribute: fact.value for fact in chat.facts()}


@given(
    st.sampled_from(["Zorblat", "José", "王小明", "O'Hara Quill", "𠮷田"]),
    st.lists(st.sampled_from(SPELLINGS), max_size=2),
    st.sampled_from(PLACES),
    st.booleans(),
)
def test_a_name_is_erased_in_any_spelling_and_any_place(name, spellings, place, as_fact):
    text = f"Dear doctor,\n{name}\tis unwell"
    for spell in spellings:
        text = spell(text)
    with Memory(embedder=None, background=False) as memory:
        chat = memory.session("ana", "monday")
        chat.remember("user", "patient", name)
        chat.add("Who is the patient?")
        doomed, other = chat.add_many([place(text), Message("Nobody else is")])
        if as_fact and place(text).role == "user":
            as_fact = False  # The user may use a word in another sense.
        receipt = memory.erase("ana", **{"fact": ("user", "patient")} if as_fact else {"containing": name})
        assert (receipt.turns, chat.messages()[-1].id) == ((doomed,), other)
        assert memory.erase("ana", containing=name).erased == {}


def test_the_receipt_says_when_pictures_could_not_be_searched(memory, chat):
    assert "pictures" not in str(memory.erase("ana", containing="Zorblat").unreachable)
    chat.add_many([Message("My scan", media=("digest",), native=Native("x", "{}"))])
    assert "pictures" in memory.erase("ana", containing="Zorblat").unreachable[-1]


@given(st.permutations(["home", "allergy", "job", "name"]))
def test_each_fact_of_a_sentence_can_be_erased_alone(tmp_path_factory, attributes):
    path = tmp_path_factory.mktemp("facts") / "memory.db"
    with Memory(path, embedder=None, background=False) as memory:
        chat = memory.session("ana", "monday")
        chat.add_many([Message("Hello"), Message(EVERYTHING), Message("Goodbye")])
        memory.flush()
        left = known(chat)
        for attribute in attributes:
            value = left.pop(attribute)
            memory.erase("ana", fact=("user", attribute))
            memory.flush()
            assert known(chat) == left
            assert value.encode() not in raw_bytes(path)
            assert all(other in texts(chat)[1] for other in left.values())
            assert (texts(chat)[0], texts(chat)[-1]) == ("Hello", "Goodbye")


@pytest.mark.parametrize(
    ("said", "value", "kept"),
    [
        ("I'm allergic to peanuts and shellfish", "peanuts", "shellfish"),
        ("我住在杭州，我对花生过敏", "杭州", "花生"),
    ],
)
def test_a_fact_that_shares_its_words_with_the_erased_one_stays(memory, path, chat, said, value, kept):
    chat.add(said)
    memory.flush()
    memory.erase("ana", fact=next(fact for fact in chat.facts() if fact.value == value))
    memory.flush()
    assert [fact.value for fact in chat.facts()] == [kept]
    assert (value.encode() in raw_bytes(path), kept in texts(chat)[0]) == (False, True)


@pytest.mark.parametrize("how", ["old id", "new id", "role"])
def test_the_facts_that_stayed_go_with_the_rest_of_their_turn(memory, path, chat, how):
    old = chat.add(EVERYTHING)
    memory.erase("ana", fact=("user", "job"))
    only = {"old id": {"ids": old}, "new id": {"ids": chat.messages()[0].id}, "role": {"role": "user"}}
    memory.erase("ana", **only[how])
    assert (chat.facts(), b"peanuts" in raw_bytes(path)) == ([], False)


def test_facts_that_outlived_their_turn_are_erased_one_at_a_time(memory, chat):
    chat.add(EVERYTHING)
    memory.flush()
    chat.clear()
    memory.erase("ana", fact=("user", "job"))
    assert known(chat).keys() == {"name", "home", "allergy"}


def test_a_resent_history_brings_back_no_erased_fact_and_withdraws_no_other(memory, chat):
    history = [Message("Hello"), Message("Hi", "assistant"), Message(EVERYTHING)]
    chat.set_messages(history)
    memory.erase("ana", fact=("user", "job"))
    chat.set_messages([*history, Message("Noted.", "assistant"), Message("Thanks")])
    memory.flush()
    assert known(chat).keys() == {"name", "home", "allergy"}
    assert "nurse" not in chat.context("Am I a nurse?").text
    assert "peanuts" in texts(chat)[2]


def test_echoes_and_episodes_of_a_fact_go_too(memory, path, chat):
    chat.add("I work as a nurse")
    later = memory.session("ana", "friday")
    later.add("Which shoes should I buy?")
    later.add("As a nurse you stand all day. Buy clogs.", "assistant")
    later.add_episode("Chose shoes for a nurse")
    later.add_episode("Bought a kettle")
    memory.flush()
    memory.erase("ana", fact=("user", "job"))
    memory.flush()
    assert texts(later) == ["Which shoes should I buy?", "As a [erased] you stand all day. Buy clogs."]
    assert [episode.text for episode in later.episodes()] == ["Bought a kettle"]
    assert b"nurse" not in raw_bytes(path)


@pytest.mark.parametrize(("one", "other"), [(True, 1), (0, False), ([True], [1]), ({"a": 0}, {"a": False})])
def test_a_boolean_is_no_number_in_metadata(memory, chat, one, other):
    wanted = chat.add("soup recipe", metadata={"flag": one})
    chat.add("bread recipe", metadata={"flag": other})
    assert [hit.id for hit in chat.search("recipe", metadata={"flag": one})] == [wanted]
    assert memory.erase("ana", metadata={"flag": one}).turns == (wanted,)


@pytest.mark.parametrize("id_", [42, UUID(int=7)])
def test_an_id_that_an_adapter_takes_names_the_same_user_everywhere(memory, tmp_path, id_):
    memory.session(str(id_), str(id_)).add_many([Message("Hello", id=str(id_)), Message("Again")])
    assert (len(memory.session(id_, id_).messages()), memory.sessions(id_)) == (2, [str(id_)])
    assert memory.export(tmp_path / "out.jsonl", id_)["turn"] == 2
    assert memory.erase(id_, ids=[id_]).turns == (str(id_),)
    assert memory.erase(id_, session=id_).erased["turn"] == 1
    memory.erase(id_)
    assert (memory.users(), memory.audit(id_)[-1].action) == ([], "erase")


@pytest.mark.parametrize("earlier", [[], [Message("Be brief.", "system")]])
@pytest.mark.parametrize("asks_first", [False, True])
def test_erased_words_can_be_said_again(memory, chat, earlier, asks_first):
    asked, old, new = (
        Message("My balance?"),
        Message("Balance: $10.", "assistant"),
        Message("$999.", "assistant"),
    )
    chat.set_messages([*earlier, asked, old])
    memory.erase("ana", containing="balance")
    for history in [[asked]] * asks_first + [[asked, new], [asked, new, Message("Thanks")]]:
        chat.set_messages([*earlier, *history])
        assert texts(chat) == [message.text for message in [*earlier, *history]]


@pytest.mark.parametrize("only", [{}, {"containing": "zorbitis"}])
@pytest.mark.parametrize(
    "then", [[], [Message("Another answer", "assistant")], [Message("Another question")]]
)
def test_a_retry_or_a_new_answer_brings_no_erased_question_back(memory, path, chat, only, then):
    history = [Message("Hello"), Message("Hi", "assistant"), Message("My diagnosis is zorbitis")]
    chat.set_messages([*history, Message("Zorbitis is mild.", "assistant")])
    memory.erase("ana", **only)
    chat.set_messages(history + then)
    assert b"orbitis" not in raw_bytes(path)


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("I work as a nurse", []),
        ("I'm a nurse with a peanut allergy", ["I'm a [erased] with a peanut allergy"]),
        (
            "I work as a nurse and the key is under the pot",
            ["I work as a [erased] and the key is under the pot"],
        ),
    ],
)
def test_words_that_gave_no_fact_stay_too(memory, chat, said, left):
    chat.add(said)
    memory.erase("ana", fact=("user", "job"))
    assert texts(chat) == left


def test_other_facts_that_hold_the_word_stay_whole(memory, chat):
    others = ["My sister lives in New York", "My brother lives in York"]
    chat.add_many(map(Message, ["I live in York", *others]))
    memory.erase("ana", fact=("user", "home"))
    assert (texts(chat), sorted(fact.value for fact in chat.facts())) == (others, ["New York", "York"])


@pytest.mark.parametrize("spoken", [False, True])
def test_the_value_that_replaced_an_erased_one_stays(memory, path, chat, spoken):
    chat.add("I live in Porto")
    memory.flush()
    porto = chat.facts()[0]
    chat.add("Actually I live in Lisbon, not Porto") if spoken else chat.correct(
        "user", "home", "Lisbon", replaces="Porto"
    )
    memory.erase("ana", fact=porto)
    assert (known(chat), b"Porto" in raw_bytes(path)) == ({"home": "Lisbon"}, False)


def test_what_stays_of_a_turn_is_still_quoted_obeyed_and_can_be_taken_back(memory, chat):
    chat.add("I work as a nurse. From now on, answer in French.")
    memory.erase("ana", fact=("user", "job"))
    assert "answer in French" in chat.facts()[0].evidence[0].quote
    assert "answer in French" in memory.session("ana", "later").context("What's 17 * 23").text
    chat.add("Scratch that, I was joking.")
    memory.flush()
    assert chat.facts() == []


@pytest.mark.parametrize(
    ("attribute", "value", "asked", "answer", "left"),
    [
        ("name", "Ana", "Who am I?", "You are Ana.", None),
        (
            "name",
            "Will",
            "How is bread made?",
            "Your dough will rise overnight.",
            "Your dough will rise overnight.",
        ),
        ("colour", "blue", "Why is that?", "The sky is blue by day.", "The sky is blue by day."),
        ("phone", "415-555-0134", "Ring me", "Ringing (415) 555 0134 at noon.", "Ringing [erased] at noon."),
    ],
)
def test_an_echo_goes_and_the_same_word_in_another_sense_stays(
    memory, chat, attribute, value, asked, answer, left
):
    chat.remember("user", attribute, value)
    chat.add_many([Message(asked), Message(answer, "assistant")])
    memory.erase("ana", fact=("user", attribute))
    assert texts(chat) == [asked, *filter(None, [left])]


def test_an_erasure_is_on_the_trail_when_it_returns_or_else_raises(path):
    with Memory(path, embedder=None, background=False) as memory, Memory(path, embedder=None) as other:
        memory.session("ana", "monday").add("Hello")
        memory.erase("ana")
        assert [event.action for event in other.audit("ana")] == ["add", "erase"]
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TRIGGER full BEFORE INSERT ON entries BEGIN SELECT RAISE(FAIL, 'full'); END")
            with pytest.raises(StoreError, match="not on the audit trail yet"):
                memory.erase("ana")
            db.execute("DROP TRIGGER full")
