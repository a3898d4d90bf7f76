"""What the file itself holds after deletions, and what happens when it is changed under an open memory."""

import random
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memkit_core import Memory, Message, StoreError
from memkit_core.stores import Entry, open_store
from support import raw_bytes


def backup(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


@pytest.mark.parametrize("seed", range(3))
def test_no_byte_of_a_deleted_entry_header_or_saved_value_stays(path, seed):
    rng, live, made = random.Random(seed), {owner: {} for owner in "abcdefgh"}, iter(range(10**6))

    def value():
        word = b"zq%06dzq" % next(made)
        return word, word * rng.choice([1, 5, 20, 40, 90, 500])

    with closing(open_store(path)) as store:
        for _ in range(40):
            for owner, held in rng.sample(sorted(live.items()), 4):
                values = dict(value() for _ in range(rng.randint(1, 20)))
                store.append(
                    owner, [Entry(word.decode()[2:8], data, "t", "f", data) for word, data in values.items()]
                )
                held |= {word.decode()[2:8]: word for word in values}
                held["header"], header = value()
                store.swap_header(owner, store.header(owner), header)
                held["saved"], saved = value()
                store.save(owner, 10**6, {"note": saved}, generation=store.head(owner).generation)
            owner, held = rng.choice(sorted(live.items()))
            if rng.random() < 0.2:
                store.erase(owner)
                held.clear()
            else:
                ids = [id_ for id_ in held if id_.isdigit() and rng.random() < 0.7]
                store.delete(owner, ids, tombstones=rng.random() < 0.5)
                live[owner] = {id_: word for id_, word in held.items() if id_ not in ids}
            assert store.scrub() == []
            assert set(re.findall(rb"zq\d{6}zq", raw_bytes(path))) <= {
                w for h in live.values() for w in h.values()
            }


def test_the_file_shrinks_once_half_of_it_is_erased_and_is_not_rewritten_before(memory, path):
    for user in "abcd":
        memory.session(user, "s").add_many(Message(f"{user}{n} " * 5000) for n in range(40))
    memory.erase("nobody")
    sizes = [path.stat().st_size]
    for user in "abc":
        memory.erase(user)
        sizes.append(path.stat().st_size)
    assert sizes[1] >= sizes[0] > 1.5 * sizes[3]
    assert len(memory.session("d", "s").messages()) == 40


def test_the_write_ahead_log_stays_small(memory, path, chat):
    for n in range(150):
        chat.add(f"{n:05} " * 20_000, "system")
    assert Path(f"{path}-wal").stat().st_size < path.stat().st_size


@pytest.mark.parametrize("what", ["deleted", "replaced", "journal deleted"])
def test_a_write_to_a_file_that_lost_its_name_is_refused(path, tmp_path, what):
    with Memory(path, embedder=None, background=False) as memory:
        chat = memory.session("ana", "monday")
        chat.add("Hello")
        backup(path, tmp_path / "backup.db")
        chat.add("This came after the backup")
        if what == "replaced":
            shutil.move(tmp_path / "backup.db", path)
        else:
            Path(f"{path}{'-wal' * (what != 'deleted')}").unlink()
        with pytest.raises(StoreError, match="deleted or replaced"):
            chat.add("I am allergic to cashews")
    with Memory(path, embedder=None) as memory:
        assert len(memory.session("ana", "monday").messages()) == {"deleted": 0, "replaced": 1}.get(what, 2)


@pytest.mark.parametrize("written", range(6))
@pytest.mark.parametrize("key", [None, "a key of sufficient length"])
def test_an_open_memory_follows_a_restore(path, tmp_path, key, written):
    options = {"embedder": None, "background": False, "key": key}
    with Memory(path, **options) as memory, Memory(path, **options) as other:
        chat = memory.session("ana", "monday")
        chat.add("Hello")
        backup(path, tmp_path / "backup.db")
        chat.add_many([Message("My kayak is lost"), Message("I live in Lima")])
        memory.flush()
        assert chat.search("kayak")
        backup(tmp_path / "backup.db", path)
        said = [f"Kayak {n} is here" for n in range(written)]
        other.session("ana", "monday").add_many(map(Message, said))
        assert sorted(hit.text for hit in chat.search("kayak") if "ayak" in hit.text) == said
        assert (memory.flush(), chat.facts(attribute="home")) == ([], [])
