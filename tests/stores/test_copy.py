import pytest

from memkit_core import EncryptionError, Memory, Message, StoreError, copy_store
from memkit_core.adapters import Native
from support import raw_bytes, word_vectors

KEY = "a key of sufficient length"


def opened(store, **options):
    return Memory(store, embedder=word_vectors, background=False, **options)


def picture(store, **options):
    with opened(store, **options) as memory:
        chat = memory.session("ana", "monday", shared="acme")
        hits = [(hit.text, round(hit.score, 4)) for hit in chat.search("bees in Ghent")]
        return memory.users(), chat.messages(), chat.facts(), hits


@pytest.fixture
def source(path):
    with opened(path) as memory:
        chat, scratch = memory.session("ana", "monday"), memory.session("ana", "scratch")
        scratch.add("cleared, which leaves a gap")
        chat.add_many(
            [Message("I live in Ghent", native=Native("x", "whole message")), Message("oops", id="x")]
        )
        chat.add_many(Message(f"bees, note {n}") for n in range(600))
        chat.remember("order 1042", "status", "delivered", source="carrier")
        memory.shared("acme").add("The office bees are on the roof")
        memory.session("ben", "s").add("I take warfarin", id="b")
        memory.flush()
        scratch.clear()
        memory.erase("ana", ids=["x"])
        memory.erase("ben")
    return path


def test_everything_goes_to_a_server_and_back(source, server_url, tmp_path):
    back = tmp_path / "back.db"
    there = copy_store(source, server_url)
    assert there.verified == there.written > 1200
    assert copy_store(server_url, back) == there
    assert picture(back) == picture(server_url) == picture(source)
    with opened(back) as memory:
        memory.session("ben", "s").add("I take warfarin", id="b")
        assert memory.session("ben", "s").messages() == []
        assert "erase" in [event.action for event in memory.audit("ben")]


def test_an_interrupted_copy_resumes_and_follows_later_changes(source, tmp_path):
    def interrupt(done, total):
        if done == total - 1:
            raise KeyboardInterrupt

    target = tmp_path / "copy.db"
    with pytest.raises(KeyboardInterrupt):
        copy_store(source, target, progress=interrupt)
    with opened(source) as memory:
        chat = memory.session("ana", "monday")
        memory.erase("ana", ids=[chat.messages()[0].id])
        chat.add("added since")
    resumed = copy_store(source, target)
    assert 0 < resumed.written < 100
    assert picture(target) == picture(source)


def test_copying_can_encrypt(source, tmp_path):
    target = tmp_path / "copy.db"
    copy_store(source, target, target_key=KEY)
    assert b"Ghent" not in raw_bytes(target)
    assert picture(target, key=KEY) == picture(source)
    copy_store(target, tmp_path / "again.db", key=KEY)
    with pytest.raises(EncryptionError):
        Memory(tmp_path / "again.db")


def test_a_target_that_is_in_use_is_refused_and_keeps_its_data(source, tmp_path):
    other, target = tmp_path / "other.db", tmp_path / "copy.db"
    copy_store(source, target)
    for store, cause in [(other, "holds other memories"), (target, "written to since")]:
        with opened(store) as memory:
            memory.session("ana", "new").add("only here")
        with pytest.raises(StoreError, match=cause):
            copy_store(source, store)
        with opened(store) as memory:
            assert len(memory.session("ana", "new").messages()) == 1


def test_a_mistyped_source_creates_nothing(tmp_path):
    with pytest.raises(StoreError, match="no memkit store"):
        copy_store(tmp_path / "typo.db", tmp_path / "copy.db")
    assert list(tmp_path.iterdir()) == []
