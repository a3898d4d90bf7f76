"""Crashes, forks, exits and other processes."""

import os
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memkit_core import Memory, StoreError
from memkit_core.adapters import memory_at
from support import empty_store, python, run_python


@pytest.fixture(params=["sqlite", "postgres", "redis"])
def store(request, path):
    return path if request.param == "sqlite" else empty_store(request.param)


def texts(store, session="s"):
    with Memory(store, embedder=None, background=False) as memory:
        return [message.text for message in memory.session("ana", session).messages()]


def test_an_acknowledged_write_survives_kill_9(store):
    script = """
        import itertools, sys
        from memkit_core import Memory
        chat = Memory(sys.argv[1], embedder=None).session("ana", "s")
        for n in itertools.count():
            chat.add(str(n))
            print(n, flush=True)
    """
    with python(script, store) as writer:
        acknowledged = [writer.stdout.readline().strip() for _ in range(200)]
        writer.kill()
        acknowledged += writer.stdout.read().split()
    assert texts(store)[: len(acknowledged)] == acknowledged


def test_processes_and_threads_create_and_share_one_store(store):
    script = """
        import sys
        from memkit_core import Memory
        with Memory(sys.argv[1], embedder=None) as memory:
            for n in range(30):
                memory.session("ana", "s").add(f"bees {sys.argv[2]}x{n}")
    """
    writers = [python(script, store, name) for name in "abc"]
    with Memory(store, embedder=None) as memory, ThreadPoolExecutor(4) as pool:
        chat = memory.session("ana", "s")
        list(pool.map(lambda n: (chat.add(f"bees dx{n}"), chat.search("bees")), range(30)))
        assert [writer.communicate()[1] for writer in writers] == [""] * 3
        assert len({message.text for message in chat.messages()}) == 120
        assert chat.search("bx29")[0].text == "bees bx29"


def test_both_sides_of_a_fork_go_on(store):
    script = """
        import os, sys
        from memkit_core import Memory
        memory = Memory(sys.argv[1])
        chat = memory.session("ana", "s")
        chat.add("before the fork")
        memory.flush()
        chat.add("still being embedded")
        closed, tell = os.pipe()
        if child := os.fork():
            chat.add("in the parent")
            memory.close()
            os.write(tell, b".")
            sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        os.read(closed, 1)
        chat.add("My puppy chewed the sofa")
        assert memory.flush() == []
        assert chat.search("dog")[0].text == "My puppy chewed the sofa"
        os._exit(0)
    """
    run_python(script, store)
    assert len(texts(store)) == 4


@pytest.mark.parametrize("pause", [0, 0.3, 1.5])
def test_a_script_that_never_closes_exits_cleanly_and_loses_nothing(store, pause):
    """The pauses end it before, while and after the embedder loads. The chat model never answers."""
    script = """
        import sys, threading, time
        from memkit_core import Memory
        memory = Memory(sys.argv[1], llm=lambda prompt: threading.Event().wait(), confirmation_window=0)
        memory.session("ana", "s").add_many({"text": f"I keep {n} hives of bees"} for n in range(500))
        time.sleep(float(sys.argv[2]))
    """
    with python(script, store, pause) as process:
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 0
    assert len(texts(store)) == 500


def test_closing_leaves_no_threads_and_nothing_used_the_network(path):
    with Memory() as warm:
        warm.session("ana", "s").add("fetches the model")
        assert warm.flush() == []
    script = """
        import sys, threading
        sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print(event))
        from memkit_core import Memory
        with Memory(sys.argv[1]) as memory:
            chat = memory.session("ana", "s")
            for n in range(50):
                chat.add(f"note {n}")
                chat.context("note")
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            thread.join(5)
            assert not thread.is_alive(), thread
    """
    assert run_python(script, path) == ""


def test_importing_the_core_loads_no_framework_and_no_model():
    loaded = run_python(
        "import sys, memkit_core; print(*{name.split('.')[0] for name in sys.modules})"
    ).split()
    heavy = (
        "langchain",
        "langgraph",
        "llama_index",
        "fastembed",
        "onnxruntime",
        "tiktoken",
        "psycopg",
        "redis",
    )
    assert [name for name in loaded if name.startswith(heavy)] == []


def test_only_its_owner_can_read_the_file(path, chat):
    chat.add("hello")
    assert {file.name: stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()} == {
        "memory.db": 0o600,
        "memory.db-wal": 0o600,
        "memory.db-shm": 0o600,
    }


def test_a_newer_format_is_refused(path):
    Memory(path, embedder=None).close()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match=r"format 99.*upgrade"):
        Memory(path)


def test_a_file_that_is_not_a_memory_is_refused_and_left_alone(path, tmp_path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE theirs (x)")
    (notes := tmp_path / "notes.txt").write_text("some notes " * 100)
    for file, cause in [(path, "another program's"), (notes, "not a database")]:
        before = file.read_bytes()
        with pytest.raises(StoreError, match=cause):
            Memory(file)
        assert file.read_bytes() == before


@pytest.mark.parametrize(("store", "cause"), [("", "empty"), ("mysql://u:hunter2@db/x", "mysql://; give")])
def test_a_bad_location_is_named(store, cause):
    with pytest.raises(StoreError, match=cause):
        Memory(store)


def test_adapters_share_one_memory_for_each_file_until_it_is_replaced(path):
    first = memory_at(path)
    assert memory_at(os.path.relpath(path)) is first
    assert memory_at(None) is not memory_at(None)
    for file in path.parent.iterdir():
        file.unlink()
    with memory_at(path) as second:
        second.session("ana", "s").add("hello", role="system")
    assert texts(path) == ["hello"]
