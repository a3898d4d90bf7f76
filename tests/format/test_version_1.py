"""Stores written in format version 1 must open in every release. Mend the code, never these files."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from format_fixture import KEYS, NOW, Embedder
from memkit_core import EncryptionError, Memory, Message, Retention, ToolCall
from support import raw_bytes

STORED = Path(__file__).parent / "v1"


@pytest.fixture
def embedder():
    return Embedder()


@pytest.fixture(params=KEYS)
def memory(request, path, embedder):
    shutil.copy(STORED / request.param, path)
    key = KEYS[request.param]
    with Memory(path, key=key, embedder=embedder, clock=lambda: NOW, background=False) as opened:
        yield opened


def test_transcripts(memory, chat):
    assert memory.users() == ["ana", "ben"]
    first, _, _, chinese = chat.messages()[:4]
    assert (first.text, first.role, first.at) == ("I live in Porto", "user", NOW)
    assert (chinese.text, chinese.metadata) == ("我对花生过敏", {"app": "shop"})
    question, answer = memory.session("ben", "edited").messages()
    assert (question.native.data, answer.text) == ('{"kept": true}', "Try the one by the station.")
    _, call, result, _ = memory.session("ana", "refund").messages()
    assert (call.tool_calls, result.tool_call_id) == ((ToolCall("1", "refund", '{"order": "A-7"}'),), "1")


def test_facts_and_state(memory, chat):
    assert {(fact.attribute, fact.value) for fact in chat.facts(subject="user")} >= {
        ("home", "Ghent"),
        ("allergy", "花生"),
        ("past sport", "rowed"),
    }
    old, new = chat.history("user", "home")
    assert (old.value, old.status, new.evidence[0].quote) == ("Porto", "superseded", "I moved to Ghent")
    (conflict,) = chat.conflicts()
    assert {(side.value, *side.sources) for side in (conflict, *conflict.rivals)} == {
        (120, "shop"),
        (125, "bank"),
    }
    assert (chat.state(), chat.state(revision=1)["guests"]) == ({"task": "book a table", "guests": 3}, 2)
    assert memory.session("ana", "refund").archived()


def test_domains_and_shared_spaces(memory, chat):
    wider = memory.session("ana", "today", domain="finance", shared="acme")
    assert chat.facts(attribute="income") == []
    assert wider.facts(attribute="income")[0].value == 84000
    assert wider.facts(subject="Apollo")[0].value == "9 June"


def test_recall_with_the_stored_vectors_indexes_and_marks(memory, embedder):
    chat = memory.session("ana", "today")
    assert memory.flush() == []
    assert chat.search("canoe")[0].id == "kayak"
    assert "The kayak is in locker 4471" not in embedder.documents
    assert "Is shelf 17 free?" in [hit.text for hit in memory.session("ben", "today").search("shelf 17", 3)]
    assert "[withdrawn]: I own a yacht" in chat.context("my yacht").text
    assert "assistant [unverified]: Your order 88213" in chat.context("order 88213").text


def test_experience(memory):
    chat = memory.session("ana", "refund")
    assert [episode.text for episode in chat.episodes(kind="error")] == ["Invoices were sent twice"]
    (procedure,) = chat.procedures("Refund my order")
    assert (str(procedure.steps[0]), procedure.successes) == ("refund(order)", 1)
    assert chat.summary().text == "The user asked for a refund for the kettle order."
    assert [(note.kind, len(note.sources)) for note in chat.notes()] == [("merged", 5)]


def test_a_pin_still_holds(memory, chat):
    memory.maintain(Retention(caps={"turn": 1}))
    assert [message.id for message in chat.messages()] == ["kayak"]


def test_what_was_erased_stays_erased(memory, chat):
    chat.add_many([Message("I now work at Halden", id="erased")])
    memory.flush()
    assert "Halden" not in str(chat.messages())
    assert chat.facts(attribute="employer") == []
    (erasure,) = [event for event in memory.audit("ana") if event.action == "erase"]
    assert (erasure.actor, erasure.ids) == ("privacy-desk", ("erased",))


def test_it_takes_new_writes(memory, chat):
    chat.add("I moved to Lyon")
    memory.flush()
    assert [fact.value for fact in chat.history("user", "home")] == ["Porto", "Ghent", "Lyon"]


def test_its_conversations_go_on_in_prompts_that_grow(memory):
    chat = memory.session("ana", "refund")
    chat.add("Where is my kayak?")
    first = chat.prompt()
    chat.add_many([Message("In its locker.", "assistant"), Message("Thanks")])
    assert "locker 4471" in first.memory
    assert chat.prompt().parts[: len(first.parts)] == first.parts


def test_its_export_holds_what_the_store_does(memory, chat):
    with Memory(embedder=None, clock=lambda: NOW, background=False) as fresh:
        fresh.import_file(STORED / "export.jsonl")
        assert list(map(str, fresh.session("ana", "monday").history())) == list(map(str, chat.history()))
        for user in memory.users():
            for session in memory.sessions(user):
                one, other = (each.session(user, session).messages() for each in (fresh, memory))
                assert [replace(m, id=None) for m in one] == [replace(m, id=None) for m in other]


def test_an_erasure_leaves_none_of_its_bytes(memory, path):
    memory.erase("ben")
    assert [word for word in (b"shelf", b"bakeries") if word in raw_bytes(path)] == []


def test_the_encrypted_one_needs_its_key(path):
    shutil.copy(STORED / "encrypted.sqlite", path)
    assert b"Ghent" not in path.read_bytes()
    with pytest.raises(EncryptionError):
        Memory(path, embedder=None)
