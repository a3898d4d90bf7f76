import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memkit_core import ConflictError, Memory, Message, Retention, ToolCall
from memkit_core.adapters import Native
from support import Clock, python, raw_bytes, word_vectors


def texts(chat):
    return [message.text for message in chat.messages()]


def known(chat):
    return {(fact.attribute, fact.value) for fact in chat.facts()}


@pytest.fixture
def memory(path):
    with Memory(path, embedder=word_vectors) as opened:
        yield opened


def test_an_erased_user_is_in_no_byte_of_any_file_with_another_process_open(path, memory):
    chat = memory.session("priit@example.com", "s")
    chat.add_many([Message("I take warfarin. I live in Tartu", native=Native("x", "warfarin " * 9000))])
    chat.add_many(Message(f"warfarin dose number {n}") for n in range(400))
    chat.remember("user", "doctor", "Lindqvist")
    memory.session("ben", "s").add("I keep bees")
    memory.flush()
    script = """
        import sys
        from memkit_core import Memory
        chat = Memory(sys.argv[1], embedder=None).session("priit@example.com", "t")
        for _ in sys.stdin:
            print(len(chat.search("warfarin")), len(chat.facts()), flush=True)
    """
    with python(script, path, stdin=-1) as other:

        def ask():
            print(file=other.stdin, flush=True)
            return other.stdout.readline().split()

        assert "0" not in ask()
        receipt = memory.erase("priit@example.com")
        on_disk = raw_bytes(path).lower()
        assert ask() == ["0", "0"]
    assert [word for word in (b"warfarin", b"tartu", b"lindqvist", b"priit") if word in on_disk] == []
    assert b"I keep bees" in raw_bytes(path)
    assert (receipt.erased["turn"], receipt.erased["embedding"], receipt.pending) == (401, 401, ())
    assert "checkpoints" in receipt.unreachable[0]
    assert memory.users() == ["ben"]


@settings(max_examples=5)
@given(st.randoms(use_true_random=False))
def test_erased_turns_leave_no_bytes_among_those_that_stay(tmp_path_factory, random):
    path = tmp_path_factory.mktemp("erasure") / "memory.db"
    with Memory(path, embedder=None, background=False) as memory:
        left = [f"zq{n:03}zq" for n in range(200)]
        messages = [Message(f"{word} " * (1 + n * 37 % 90), id=str(n)) for n, word in enumerate(left)]
        memory.session("ana", "s").add_many(messages)
        for _ in range(3):
            memory.flush()
            start = random.randrange(150)
            doomed = range(start, start + 50, random.randint(1, 3))
            memory.erase("ana", ids=list(map(str, doomed)))
            left = [word for word in left if int(word[2:5]) not in doomed]
        on_disk = raw_bytes(path)
        assert [word for n in range(200) if (word := f"zq{n:03}zq").encode() in on_disk] == left


def test_a_reader_in_mid_transaction_is_reported(path, memory, chat):
    chat.add("I take warfarin")
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM entries").fetchall()
        assert "still reading" in memory.erase("ana").pending[0]
    assert memory.erase("ana").pending == ()
    assert b"warfarin" not in raw_bytes(path)


def test_erasing_a_turn_takes_what_was_derived_from_it_alone(path, memory, chat):
    doomed = chat.add("I'm allergic to cashews")
    chat.add("I live in Ghent")
    memory.flush()
    assert memory.erase("ana", ids=doomed).turns == (doomed,)
    assert known(chat) == {("home", "Ghent")}
    assert b"cashew" not in raw_bytes(path)


@pytest.mark.parametrize("how", ["fact", "turn", "session"])
def test_erasing_a_value_does_not_revive_the_one_before(path, memory, chat, how):
    later = memory.session("ana", "tuesday")
    chat.add("I live in Porto")
    moved = later.add("I moved to Ghent")
    later.add("Congratulations on Ghent!", role="assistant")
    memory.flush()
    what = {"fact": {"fact": chat.facts()[0]}, "turn": {"ids": moved}, "session": {"session": "tuesday"}}
    memory.erase("ana", **what[how])
    memory.flush()
    assert known(chat) == set()
    assert texts(chat) == ["I live in Porto"]
    assert (b"Ghent" in raw_bytes(path)) == (how == "turn")


def test_erasing_a_fact_takes_the_turns_that_state_it_and_no_others(memory, chat):
    chat.add("I live in Ghent")
    chat.add("Noted, Ghent it is.", role="assistant")
    chat.add("When was the Treaty of Ghent signed?")
    chat.add("Where is my home?")
    chat.add("You live in Ghent.", role="assistant")
    memory.session("ana", "other", domain="travel").add("I'm based in Ghent")
    receipt = memory.erase("ana", fact=("user", "city"))
    assert len(receipt.turns) == 4
    assert texts(chat) == ["When was the Treaty of Ghent signed?", "Where is my home?"]


@pytest.mark.parametrize(
    ("only", "erased"),
    [
        ({"role": "tool"}, "c"),
        ({"metadata": {"ticket": 7}}, "a"),
        ({"containing": "PRIIT"}, "ab"),
        ({"containing": "华法林"}, "d"),
        ({"containing": "priit", "role": "assistant"}, "b"),
        ({"domain": "clinic"}, "d"),
        ({"since": datetime(2024, 1, 2, tzinfo=UTC), "until": datetime(2024, 1, 3, tzinfo=UTC)}, "b"),
        ({"ids": []}, ""),
    ],
)
def test_filters(memory, chat, only, erased):
    day = [datetime(2024, 1, n, tzinfo=UTC) for n in (1, 2, 3)]
    call = ToolCall("1", "find", '{"name": "Priit"}')
    chat.add("Ask Priit's nurse", at=day[0], id="a", metadata={"ticket": 7})
    chat.add_many([Message("", "assistant", at=day[1], id="b", tool_calls=(call,))])
    chat.add("Found Priitson", role="tool", at=day[2], id="c")
    memory.session("ana", "s", domain="clinic").add("我在吃华法林", id="d")
    assert memory.erase("ana", **only).turns == tuple(erased)


@pytest.mark.parametrize(
    "slip",
    [{"session": None}, {"sesion": "s"}, {"metadata": {}}, {"containing": ""}, {"ids": "a", "role": "user"}],
)
def test_a_slip_erases_nothing(memory, chat, slip):
    chat.add("hello")
    with pytest.raises((TypeError, ValueError)):
        memory.erase("ana", **slip)
    assert texts(chat) == ["hello"]


@pytest.mark.parametrize("only", [{"session": "monday"}, {"role": "user"}])
def test_facts_that_outlived_a_clear_go_with_their_session_or_speaker(path, memory, chat, only):
    chat.add("I live in Ghent")
    memory.flush()
    chat.clear()
    assert [(fact.value, fact.evidence[0].quote) for fact in chat.facts()] == [("Ghent", None)]
    memory.erase("ana", **only)
    assert b"Ghent" not in raw_bytes(path)


@pytest.mark.parametrize("only", [{}, {"containing": "warfarin"}])
def test_neither_a_retry_nor_a_resent_thread_brings_it_back(path, memory, chat, only):
    thread = [Message("I take warfarin"), Message("Warfarin, noted.", "assistant")]
    first, _ = chat.set_messages(thread)
    memory.erase("ana", **only)
    chat.add("I take warfarin", id=first)
    for more in (["Hello"], ["Hello", "Again"]):
        chat.set_messages([*thread, *map(Message, more)])
        assert texts(chat) == more
    assert b"arfarin" not in raw_bytes(path)


def test_a_refused_write_does_not_bring_an_erased_name_back(memory, chat):
    chat.add("I keep bees", id="bees")
    memory.erase("ana")
    with pytest.raises(ConflictError):
        chat.add("I keep goats", id="bees")
    assert memory.users() == []


def test_work_in_flight_cannot_bring_it_back(path):
    started, erased = threading.Event(), threading.Event()

    class Slow:
        model = "slow"

        def embed_documents(self, texts):
            started.set()
            erased.wait()
            return word_vectors(texts)

        def embed_query(self, text):
            return word_vectors([text])[0]

    with Memory(path, embedder=Slow()) as memory:
        memory.session("ana", "s").add("I take warfarin")
        assert started.wait(60)
        memory.erase("ana")
        erased.set()
        assert memory.flush() == []
        assert memory.erase("ana").erased == {}
        assert memory.users() == []


def test_the_audit_trail_has_who_when_and_which_ids_but_no_content(path):
    clock = Clock()
    with Memory(path, embedder=None, clock=clock) as memory:
        chat = memory.session("ana", "monday", actor="support-bot")
        turn = chat.add("I take warfarin")
        clock.advance(days=1)
        chat.search("warfarin")
        clock.advance(days=1)
        memory.erase("ana", actor="privacy-desk")
        memory.session("ben", "s").add("hello")
    with Memory(path, embedder=None) as memory:
        trail = memory.audit("ana")
        assert [(event.action, event.actor, event.ids) for event in trail] == [
            ("add", "support-bot", (turn,)),
            ("search", "support-bot", (turn,)),
            ("erase", "privacy-desk", (turn,)),
        ]
        assert memory.audit("ana", since=trail[1].at, until=trail[2].at) == [trail[1]]
    assert b"warfarin" not in raw_bytes(path)


def test_the_audit_trail_expires_only_by_a_policy_and_for_erased_users_too(path):
    with Memory(path, embedder=None, clock=(clock := Clock())) as memory:
        for handle in memory.session("ana", "s"), memory.session("ben", "s"), memory.shared("club"):
            handle.add("Hello")
        memory.erase("ben")
        memory.flush()
        clock.advance(days=100)
        assert memory.maintain(Retention(ttl={"turn": timedelta(days=365)})).forgotten == {}
        assert memory.maintain(Retention(ttl={"audit": timedelta(days=90)})).forgotten == {"audit": 3}
        assert ({event.action for event in memory.audit("ana")}, memory.audit("ben")) == ({"maintain"}, [])
        assert len(memory.audit("club", shared=True)) == 1
        assert (texts(memory.session("ana", "s")), memory.flush()) == (["Hello"], [])


def test_an_erased_turn_stays_out_when_the_system_prompt_changes(memory, chat):
    thread = [Message("I take warfarin"), Message("Noted.", "assistant")]
    for prompt in "Be brief", "Be kind":
        chat.set_messages([Message(prompt, "system"), *thread])
    memory.erase("ana", containing="warfarin")
    for _ in range(3):
        chat.set_messages([Message("Be kind", "system"), *thread])
        assert texts(chat) == ["Be kind", "Noted."]


def test_an_erased_turn_stays_out_when_resent_long_after_or_respelt(memory, chat):
    chat.add_many([Message("I take warfarin", id="1"), Message("Noted.", "assistant")])
    chat.add_many(Message(f"filler {n}") for n in range(600))
    memory.erase("ana", ids="1")
    assert chat.set_messages([Message("I take warfarin"), Message("Noted.", "assistant")])[0] is None
    assert chat.set_messages([Message("I take warfarin ", id="1")]) == [None]


def test_erasing_twice_revives_nothing(memory, chat):
    chat.add("I live in Porto", at=datetime(2024, 1, 1, tzinfo=UTC))
    chat.add("I moved to Ghent", at=datetime(2025, 6, 1, tzinfo=UTC))
    memory.flush()
    for _ in range(2):
        memory.erase("ana", since=datetime(2025, 1, 1, tzinfo=UTC))
        assert known(chat) == set()


def test_a_turn_that_was_trimmed_and_added_again_takes_its_facts(memory, chat):
    chat.add("I live in Ghent", metadata={"ticket": 7})
    memory.flush()
    kept = chat.messages()
    chat.clear()
    chat.add_many(kept)
    memory.erase("ana", metadata={"ticket": 7})
    assert known(chat) == set()


def test_containing_reaches_attributes_and_the_frameworks_own_message(path, memory, chat):
    chat.remember("user", "warfarin dose", 5)
    chat.add_many([Message("see the scan", native=Native("x", '{"type": "human", "alt": "warfarin label"}'))])
    assert memory.erase("ana", containing="human").erased == {}
    memory.erase("ana", containing="warfarin")
    assert b"warfarin" not in raw_bytes(path)


def test_a_damaged_record_does_not_prevent_erasure(path, memory, chat):
    chat.add("I take warfarin")
    memory.flush()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE entries SET payload = x'01ff' WHERE position = 2")
    memory.erase("ana", actor=None)
    assert b"warfarin" not in raw_bytes(path)


def test_an_unstored_answer_to_an_erased_message_stays_out_too(memory, chat):
    chat.add("I live at 8 Alder Row")
    memory.erase("ana")
    chat.set_messages(
        [Message("I live at 8 Alder Row"), Message("8 Alder Row, noted.", "assistant"), Message("Hi")]
    )
    assert texts(chat) == ["Hi"]
