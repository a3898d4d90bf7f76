import asyncio
import threading
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit_core import ConflictError, Memory, Message, StoreError, ToolCall
from memkit_core.adapters import Native


def texts(chat, last=None):
    return [message.text for message in chat.messages(last)]


def dialogue(*lines):
    return [Message(line, "assistant" if n % 2 else "user") for n, line in enumerate(lines)]


def test_a_message_comes_back_whole_after_a_restart(path):
    message = Message(
        "看看这个\0 <|endoftext|>  {x}\r\n",
        "assistant",
        name="Ada",
        at=datetime(2020, 1, 2, 3, tzinfo=UTC),
        id="m/1",
        metadata={"tags": ["a", 1, None]},
        tool_calls=(ToolCall("c1", "find", '{"q": 1}'),),
        cut_short=True,
        native=Native("some framework", "x" * 3_000_000),
    )
    with Memory(path, embedder=None) as memory:
        memory.session("ana", "monday").add_many([message])
    with Memory(path, embedder=None) as memory:
        assert memory.session("ana", "monday").messages() == [message]


def test_a_huge_turn_is_kept_whole(chat):
    text = "".join(f"row {n}\n" for n in range(100_000))
    chat.add(text, role="tool")
    assert texts(chat) == [text]


def test_half_a_character_does_not_lose_the_turn(chat):
    chat.add("cut \ud83d")
    assert texts(chat) == ["cut \ufffd"]


def test_a_time_without_an_offset_is_in_the_sessions_zone(memory):
    chat = memory.session("ana", "monday", timezone="Asia/Shanghai")
    chat.add("hello", at=datetime.fromisoformat("2024-05-02T00:30"))
    assert chat.messages()[0].at == datetime(2024, 5, 1, 16, 30, tzinfo=UTC)


def test_the_last_messages(chat):
    chat.add_many(dialogue(*map(str, range(600))))
    assert texts(chat, 2) == ["598", "599"]
    assert texts(chat, 0) == []
    assert len(texts(chat, 300)) == 300
    assert len(texts(chat)) == 600


def test_an_id_makes_a_retry_harmless_and_is_never_reused_unseen(memory, chat):
    assert chat.add("hello", id="1") == chat.add("hello", id="1") == "1"
    with pytest.raises(ConflictError, match="'1' belongs to another message"):
        chat.add_many([Message("fine"), Message("different", id="1")])
    with pytest.raises(ConflictError):
        memory.session("ana", "tuesday").add("hello", id="1")
    assert texts(chat) == ["hello"]
    assert memory.session("ben", "monday").add("different", id="1") == "1"


def test_what_a_caller_changes_later_is_not_stored(chat):
    metadata = {"tags": ["a"]}
    chat.add("hello", metadata=metadata)
    metadata["tags"].append("b")
    chat.messages()[0].metadata["tags"].append("c")
    assert chat.messages()[0].metadata == {"tags": ["a"]}


def nested(depth):
    return {"in": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Message(None), "text must be a string"),
        (Message("x", "human"), "role must be one of"),
        (Message("x", at="yesterday"), "at must be a datetime"),
        (Message("x", id=7), "id must be a string"),
        (Message("x", id=" "), "id must have"),
        (Message("x", metadata={"a": object()}), "JSON values only"),
        (Message("x", metadata={"a": float("nan")}), "nan"),
        (Message("x", metadata={1: 2}), "keys"),
        (Message("x", metadata=nested(40)), "nested"),
        (Message("x", metadata={"a": "x" * 2_000_000}), "limit"),
        (Message("x", tool_call_id=7), "tool_call_id"),
        (Message("x", tool_calls=(ToolCall("1", "f", {"a": 1}),)), "arguments"),
        ({"content": "x"}, "content"),
        ("just text", "not a Message"),
    ],
)
def test_a_bad_message_is_named_and_nothing_is_stored(chat, bad, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        chat.add_many([Message("fine"), bad])
    assert chat.messages() == []


@pytest.mark.parametrize(
    ("ids", "options", "cause"),
    [
        ((None, "s"), {}, "user_id"),
        (("", "s"), {}, "user_id"),
        (("ana", ""), {}, "session_id"),
        (("ana", "s"), {"timezone": "Mars/Base"}, "timezone"),
        (("ana", "s"), {"domain": ""}, "domain"),
    ],
)
def test_a_bad_session_is_named(memory, ids, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        memory.session(*ids, **options)


def test_users_with_similar_ids_are_apart(memory):
    cities = {
        "ana": "Ghent",
        "ana_b": "Porto",
        "ana-b": "Turin",
        "ana%": "Graz",
        "ana\0": "Lyon",
        "Ana": "Bern",
    }
    for user, city in cities.items():
        memory.session(user, "s").add(f"I live in {city}")
    memory.shared("ana").add("I live in a shared space")
    memory.erase("ana%")
    del cities["ana%"]
    assert memory.users() == sorted(cities)
    for user, city in cities.items():
        assert [hit.text for hit in memory.session(user, "t").search("live")] == [f"I live in {city}"]


@given(st.lists(st.sampled_from(["line yes", "line no", "line a", "line b"]), max_size=12))
def test_a_whole_history_resent_each_time_is_stored_once(lines):
    with Memory(embedder=None, background=False) as memory:
        chat = memory.session("ana", "monday")
        ids = [chat.set_messages(dialogue(*lines[:end])) for end in range(len(lines) + 1)]
        assert texts(chat) == lines
        assert len({id_ for some in ids for id_ in some}) == len(lines)


@given(st.integers(2, 20), st.integers(3, 8), st.booleans(), st.booleans())
def test_a_sliding_window_stores_only_what_is_new(length, window, system, keep_earlier):
    history = dialogue(*(f"line {n}" if n % 3 else "line yes" for n in range(length)))
    head = [Message("line of the system", "system")] * system
    with Memory(embedder=None, background=False) as memory:
        chat = memory.session("ana", "monday")
        ids = set()
        for end in range(1, length + 1):
            ids.update(chat.set_messages(head + history[:end][-window:], keep_earlier=keep_earlier))
        assert len(ids) == length + system
        assert texts(chat) == [
            message.text for message in head + (history if keep_earlier else history[-window:])
        ]


def test_setting_messages_deletes_nothing(chat):
    chat.add_many(dialogue("line about bees", "line two"))
    chat.set_messages([])
    chat.add("line three")
    assert texts(chat) == ["line three"]
    assert chat.search("bees")[0].text == "line about bees"


def test_an_edited_message_is_a_new_turn_even_under_its_old_id(chat):
    chat.set_messages([Message("line one", id="a"), Message("line two", id="b")])
    edited = [Message("line one", id="a"), Message("line 2, edited", id="b")]
    assert chat.set_messages(edited) == chat.set_messages(edited)
    assert texts(chat) == ["line one", "line 2, edited"]


def test_clearing_takes_one_session_and_frees_its_ids(memory, chat):
    other = memory.session("ana", "tuesday")
    other.add("line of another session")
    chat.add_many(dialogue("line about bees", "line two", "line three"))
    kept = chat.messages(2)
    chat.clear()
    chat.add_many(kept)
    assert chat.messages() == kept
    assert texts(other) == ["line of another session"]
    assert chat.search("bees") == []


def test_injected_context_is_never_stored_back(memory, chat):
    memory.session("ana", "sunday").add("I keep bees on the roof")
    injected = chat.context("bees").text
    chat.add_many([Message(injected, "system"), Message(f"{injected}\n\nAny honey yet?")])
    assert texts(chat) == ["Any honey yet?"]


def test_a_closed_memory_says_so(memory, chat):
    memory.close()
    with pytest.raises(StoreError, match="closed"):
        chat.add("hello")


async def test_the_async_forms_do_the_same_off_the_loop(path):
    threads = set()

    def clock():
        threads.add(threading.current_thread())
        return datetime.now(UTC)

    async with Memory(path, embedder=None, clock=clock) as memory:
        chat = memory.session("ana", "monday")
        await asyncio.gather(*(chat.aadd(f"bee number {n}") for n in range(10)))
        assert await memory.aflush() == []
        assert len(await chat.amessages()) == 10
        assert "bee number 7" in (await chat.acontext("bee number 7")).text
        assert (await chat.asearch("bee number 7"))[0].text == "bee number 7"
        await memory.aerase("ana")
        assert await chat.amessages() == []
    assert threading.current_thread() not in threads


def test_a_lone_new_message_is_not_taken_for_an_earlier_one(chat):
    chat.set_messages(dialogue("Book Paris?", "yes", "Add insurance?"))
    chat.set_messages([Message("yes", "assistant")], keep_earlier=True)
    assert texts(chat) == ["Book Paris?", "yes", "Add insurance?", "yes"]


def test_another_speaker_or_other_arguments_make_another_message(chat):
    def pay(amount):
        return Message("", "assistant", tool_calls=(ToolCall("1", "pay", amount),))

    chat.set_messages([Message("I'm vegan", name="Bob"), pay("1000")])
    chat.set_messages([Message("I'm vegan", name="Carol"), pay("10")])
    first, second = chat.messages()
    assert (first.name, second.tool_calls[0].arguments) == ("Carol", "10")
