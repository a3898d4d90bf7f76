import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit_core import Memory, ToolCall

TALK = [
    {"role": "user", "content": "I live in Ghent", "timestamp": "2024-03-03T14:05:00Z"},
    {"role": "assistant", "content": "好的，Ghent。", "timestamp": "2024-03-03T14:06:00Z"},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in TALK)
THEN = datetime(2024, 3, 3, 14, 5, tzinfo=UTC)


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


def texts(chat):
    return [message.text for message in chat.messages()]


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode(),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        ("\r\n" + LINES.replace("\n", " \r\n\r\n")).encode(),
        LINES.replace("role", "Role").replace('"user"', '"USER"').encode(),
        json.dumps(TALK).encode(),
        json.dumps(TALK, indent=2).encode(),
        json.dumps({"model": "x", "messages": TALK}, indent=2).encode(),
        json.dumps([{"messages": TALK}]).encode(),
        json.dumps({"conversations": [{"messages": TALK}]}).encode(),
    ],
)
def test_every_layout_reads_the_same(memory, chat, file, data):
    assert memory.import_file(file(data), "ana", "monday").added == {"turn": 2}
    assert [(m.role, m.text, m.at) for m in chat.messages()] == [
        ("user", "I live in Ghent", THEN),
        ("assistant", "好的，Ghent。", THEN.replace(minute=6)),
    ]


def test_openai_messages_keep_their_parts_calls_and_roles(memory, chat, file):
    call = {"id": "c1", "type": "function", "function": {"name": "track", "arguments": '{"order": 7}'}}
    parts = [{"type": "text", "text": "Look"}, {"type": "text", "text": "here"}]
    rows = [
        {"role": "developer", "content": "Be brief"},
        {"role": "user", "name": "Ana", "content": parts, "metadata": {"via": "web"}},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
        {"role": "assistant", "content": None, "refusal": "I can't"},
    ]
    memory.import_file(file(rows), "ana", "monday")
    system, user, calling, tool, refusing = chat.messages()
    assert (system.role, user.text, user.name, user.metadata) == (
        "system",
        "Look\nhere",
        "Ana",
        {"via": "web"},
    )
    assert (calling.text, calling.tool_calls) == ("", (ToolCall("c1", "track", '{"order": 7}'),))
    assert (tool.role, tool.tool_call_id, refusing.text) == ("tool", "c1", "I can't")


def test_conversations_go_to_their_own_users_and_sessions(memory, file):
    path = file(
        {"user_id": "ana", "id": "a", "created_at": 1709474700, "messages": said("one")},
        {"userId": 7, "conversation_id": 8, "messages": said("two")},
        {"user_id": "ana", "session_id": "b", **said("three")[0]},
    )
    with pytest.raises(ValueError, match="names 2 users"):
        memory.import_file(path, "ana")
    assert memory.import_file(path).sessions == {"ana": ["a", "b"], "7": ["8"]}
    assert [(m.text, m.at) for m in memory.session("ana", "a").messages()] == [("one", THEN)]
    assert texts(memory.session("7", "8")) == ["two"]


def test_nameless_conversations_stay_apart_and_are_known_again(memory, file):
    first, second = {"messages": said("hi", "one")}, {"messages": said("hi", "two")}
    sessions = memory.import_file(file(first, second), "ana").sessions["ana"]
    done = memory.import_file(
        file({"messages": said("new")}, first, {"messages": said("hi", "two", "2")}), "ana"
    )
    assert (done.added, done.known) == ({"turn": 2}, 4)
    assert [texts(memory.session("ana", name)) for name in sessions] == [["hi", "one"], ["hi", "two", "2"]]


@given(
    st.lists(st.sampled_from(["yes", "no", "why"]), min_size=1, max_size=12),
    st.integers(1, 12),
    st.booleans(),
)
def test_a_longer_version_adds_only_what_is_new(words, cut, timed):
    rows = [row | ({"ts": 1709474700 + n // 3} if timed else {}) for n, row in enumerate(said(*words))]
    with Memory(embedder=None, background=False) as memory:
        for version in (rows[:cut], rows, rows, rows[:cut]):
            memory.import_messages({"s": version}, "ana")
        assert texts(memory.session("ana", "s")) == words


def test_earlier_messages_of_a_longer_version_take_their_place(memory, chat):
    for version in (said("b", "d"), said("a", "b", "c", "d"), said("a", "b", "c", "d")):
        done = memory.import_messages({"monday": version}, "ana")
    assert (texts(chat), done.added) == (["a", "b", "c", "d"], {})


def test_another_file_keeps_the_words_that_it_shares_with_the_first(memory, chat):
    for version in (said("Tea?", "yes"), said("Cake?", "yes")):
        memory.import_messages({"monday": version}, "ana")
    assert texts(chat) == ["Tea?", "yes", "Cake?", "yes"]


def test_what_the_app_stored_is_not_doubled_and_what_it_erased_stays_out(memory, chat):
    chat.add("one")
    memory.erase("ana", ids=chat.add("two"))
    done = memory.import_messages({"monday": said("one", "two", "three")}, "ana")
    assert (texts(chat), done.known, done.erased) == (["one", "three"], 1, 1)
    memory.erase("ana")
    assert memory.import_messages({"monday": said("one", "two", "three")}, "ana").erased == 3
    assert memory.users() == []


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b'{"role": "user", "content": "cut\n', "not JSON"),
        (b'{"role": "user", "content": "x"\n', "not JSON"),
        (b'{"role": "user", "content": "caf\xe9"}\n', "UTF-8"),
        (b"[" * 100_000 + b"\n", "nested too deeply"),
        ("words", "must be an object"),
        ({"content": "x"}, '"role"'),
        ({"role": "user"}, '"content"'),
        ({"role": "wizard", "content": "x"}, "wizard"),
        ({"role": "user", "content": 5}, "content"),
        ({"role": "user", "content": "x", "name": "n" * 2000}, "name"),
        ({"role": "user", "content": "x", "time": "soon"}, "soon"),
        ({"type": "tool", "data": {"content": "x"}}, "tool_call_id"),
        ({"messages": "none"}, "must be a list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_is_named_and_nothing_is_imported(memory, file, row, cause):
    with pytest.raises(ValueError, match=rf"^line 3\b.*{cause}"):
        memory.import_file(file(TALK[0], b"\r\n", row, TALK[1]), "ana")
    assert memory.users() == []


def test_a_bad_row_in_a_list_is_named_too(memory, file):
    data = json.dumps({"messages": [TALK[0], {"role": "user"}]}, indent=1).encode()
    with pytest.raises(ValueError, match=r"^line 8: "):
        memory.import_file(file(data), "ana")


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-03T22:05:00+08:00",
        "2024-03-03 22:05",
        "2024-03-03 14:05:00 UTC",
        "20240303220500",
        1709474700,
        1709474700000,
        "1709474700.0",
        "March 3, 2024 10:05 PM",
        "3rd Mar 2024 at 22:05 CST",
        "Sun, 03 Mar 2024 14:05:00 GMT",
        "Sun Mar 03 2024 23:05:00 GMT+0900 (Japan Standard Time)",
        "2024/03/03 22:05",
        "03.03.2024 22:05",
        "2024年3月3日 22:05",
        "２０２４年3月3日 星期日 晚上10点05分",
    ],
)
def test_times_in_every_spelling(memory, chat, time):
    memory.import_messages({"monday": [{**TALK[0], "timestamp": time}]}, "ana", timezone="Asia/Shanghai")
    assert chat.messages()[0].at == THEN


@pytest.mark.parametrize(
    "fields",
    [
        {"createdAt": 1709474700},
        {"create_time": 1709474700.0},
        {"date": "3 March 2024", "time": "14:05"},
        {"metadata": {"timestamp": "2024-03-03 14:05"}},
    ],
)
def test_times_under_every_key_and_for_their_neighbours(memory, chat, fields):
    before, timed, after = said("a", "b", "c")
    memory.import_messages({"monday": [before, timed | fields, after]}, "ana")
    assert [message.at for message in chat.messages()] == [THEN] * 3


@pytest.mark.parametrize(
    ("time", "order", "expected"),
    [
        ("01/02/2024", "dmy", "2024-02-01"),
        ("01/02/2024", "mdy", "2024-01-02"),
        ("13/02/2024", None, "2024-02-13"),
        ("2024/01/02", "dmy", "2024-01-02"),
        ("2024年1月2日", None, "2024-01-02"),
        ("24-01-02", "ymd", "2024-01-02"),
    ],
)
def test_the_order_of_a_date(memory, chat, time, order, expected):
    memory.import_messages({"monday": [{**TALK[0], "timestamp": time}]}, "ana", date_order=order)
    assert str(chat.messages()[0].at.date()) == expected


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("01/02/2024", "2024-01-02 or 2024-02-01; give --date-order"),
        ("1-2-24 10:00", "date-order"),
        ("March 3", "lacks a year"),
        ("14:05", "lacks a year"),
        ("2024-03-03 14:05 CST", "timezone"),
        ("2024-02-30", "no such day"),
        (45354.5, "since 1970"),
    ],
)
def test_a_time_is_never_guessed(memory, file, time, cause):
    with pytest.raises(ValueError, match=f"^line 2: .*{cause}"):
        memory.import_file(file(TALK[0], {**TALK[1], "timestamp": time}), "ana")


def test_yesterday_is_the_day_before_the_message(memory, chat):
    row = {"role": "user", "content": "Yesterday I moved to Ghent", "timestamp": "2022-03-10 12:00"}
    memory.import_messages({"old": [row]}, "ana")
    memory.flush()
    assert [str(fact.since.date()) for fact in chat.facts()] == ["2022-03-09"]


def test_a_domain_or_a_shared_space(memory, chat):
    memory.import_messages({"monday": said("salary")}, "ana", domain="hr")
    memory.import_messages({"main": said("holidays")}, "team", shared=True)
    assert (texts(chat), texts(memory.session("ana", "monday", domain="hr"))) == ([], ["salary"])
    assert (texts(memory.shared("team")), memory.users()) == (["holidays"], ["ana"])


def test_a_reply_belongs_to_the_user_of_its_conversation(memory, file):
    rows = [
        {"session_id": 12.0, "role": "system", "content": "rules"},
        {"session_id": 12, "user_id": "ana", **said("hi")[0]},
        {"session_id": 13, "user_id": "bob", **said("hey")[0]},
        {"session_id": "12", "type": "ai", "data": {"content": None}},
    ]
    assert memory.import_file(file(*rows)).sessions == {"ana": ["12"], "bob": ["13"]}
    assert texts(memory.session("ana", "12")) == ["rules", "hi", ""]
    with pytest.raises(ValueError, match=r'^line 4: it has no "user_id"'):
        memory.import_file(file(*rows[:2], rows[2] | {"session_id": 12}, rows[3]))
