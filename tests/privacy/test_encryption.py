import pytest

from memkit_core import EncryptionError, Memory, Message
from memkit_core.adapters import Native
from support import raw_bytes, word_vectors

KEY, NEW_KEY = "the first master key", b"the second master key"


def found(path, key):
    with Memory(path, key=key, embedder=word_vectors) as memory:
        return [hit.text for hit in memory.session("ana@example.com", "t").search("warfarin", k=1)]


@pytest.fixture
def encrypted(path):
    with Memory(path, key=KEY, embedder=word_vectors) as memory:
        chat = memory.session("ana@example.com", "oncology", domain="clinic")
        chat.add_many(Message(f"filler number {n}") for n in range(300))
        chat.add_many([Message("I take warfarin", native=Native("x", "scanned letter"))], everywhere=True)
        chat.remember("user", "doctor", "Lindqvist")
        memory.flush()
    return path


def test_nothing_readable_is_on_disk_and_search_works(encrypted):
    on_disk = raw_bytes(encrypted)
    words = ["warfarin", "filler", "scanned", "Lindqvist", "example.com", "oncology", "clinic"]
    assert [word for word in words if word.encode() in on_disk] == []
    assert found(encrypted, KEY) == ["I take warfarin"]


@pytest.mark.parametrize(("key", "cause"), [(None, "is encrypted"), ("not the master key", "not the key")])
def test_a_wrong_or_missing_key_is_named_and_damages_nothing(encrypted, key, cause):
    before = raw_bytes(encrypted)
    with pytest.raises(EncryptionError, match=cause):
        Memory(encrypted, key=key)
    assert raw_bytes(encrypted) == before


def test_the_key_can_come_from_the_environment(encrypted, monkeypatch):
    monkeypatch.setenv("MEMKIT_KEY", KEY)
    assert found(encrypted, None) == ["I take warfarin"]


def test_a_key_is_refused_if_short_or_if_the_store_is_plain(path):
    with pytest.raises(EncryptionError, match="at least 16"):
        Memory(path, key="short")
    Memory(path).close()
    with pytest.raises(EncryptionError, match="not encrypted"):
        Memory(path, key=KEY)


def test_after_rotation_only_the_new_key_opens_it_and_open_processes_go_on(encrypted):
    with (
        Memory(encrypted, key=KEY, embedder=None) as memory,
        Memory(encrypted, key=KEY, embedder=None) as other,
    ):
        memory.rotate_key(NEW_KEY)
        other.session("ana@example.com", "t").add("hello")
    with pytest.raises(EncryptionError):
        Memory(encrypted, key=KEY)
    assert found(encrypted, NEW_KEY) == ["I take warfarin"]


def test_a_process_that_holds_an_erased_users_key_does_not_write_with_it(encrypted):
    with Memory(encrypted, key=KEY, embedder=None) as one, Memory(encrypted, key=KEY, embedder=None) as two:
        chat = two.session("ana@example.com", "t")
        chat.add("before")
        one.erase("ana@example.com")
        chat.add("No more warfarin")
    assert found(encrypted, KEY) == ["No more warfarin"]
