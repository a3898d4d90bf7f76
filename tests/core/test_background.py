import threading
import time

import pytest

from memkit_core import Memory
from support import word_vectors


class BadRequestError(Exception):
    status_code = 400


class Embedder:
    """A named embedder that can be switched off, and remembers what it embedded."""

    def __init__(self, model="words"):
        self.model, self.down, self.refuses, self.seen = model, False, None, []

    def embed_documents(self, texts):
        if self.down or (self.refuses and self.refuses in str(texts)):
            raise (ConnectionError if self.down else BadRequestError)(f"cannot embed {texts}")
        self.seen += texts
        return word_vectors(texts)

    def embed_query(self, text):
        return word_vectors([text])[0]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_work_is_done_without_a_flush(path):
    embedder = Embedder()
    with Memory(path, embedder=embedder, confirmation_window=0) as memory:
        memory.session("ana", "s").add("I keep bees")
        eventually(lambda: not memory.backlog())
        assert len(embedder.seen) == 1


def test_without_background_no_thread_starts_and_the_next_process_does_the_work(path):
    embedder, threads = Embedder(), set(threading.enumerate())
    with Memory(path, embedder=embedder, background=False) as memory:
        memory.session("ana", "s").add("I keep bees")
        assert set(threading.enumerate()) <= threads
        assert {(work.stage, work.user_id) for work in memory.backlog()} == {
            ("analyse", "ana"),
            ("understand", "ana"),
            ("embed", "ana"),
        }
    assert embedder.seen == []
    with Memory(path, embedder=embedder):
        eventually(lambda: embedder.seen)


def test_an_outage_is_reported_without_content_and_caught_up_after(path, caplog):
    embedder = Embedder()
    embedder.down = True
    with Memory(path, embedder=embedder, background=False) as memory:
        memory.session("ana", "s").add("I keep bees")
        for _ in range(15):
            [left] = memory.flush()
        assert (left.stage, left.user_id, left.set_aside) == ("embed", "ana", False)
        assert "ConnectionError" in left.error
        assert "ConnectionError" in caplog.text
        assert "bees" not in left.error + caplog.text
        embedder.down = False
        assert memory.flush() == []
        assert len(embedder.seen) == 1


def test_retries_are_bounded_and_what_was_set_aside_can_be_retried(path):
    embedder = Embedder()
    embedder.refuses = "bees"
    with Memory(path, embedder=embedder, background=False) as memory:
        memory.session("ana", "s").add("Those bees again")
        assert [(work.stage, work.set_aside) for work in memory.flush()] == [("embed", True)]
        embedder.refuses = None
        memory.retry()
        assert memory.flush() == []
        assert "Those bees again" in embedder.seen


def test_one_users_work_can_be_flushed_alone(path):
    with Memory(path, embedder=None, background=False) as memory:
        for user in "ana", "ben":
            memory.session(user, "s").add("I live in Ghent")
        assert memory.flush(user_id="ana") == []
        assert {work.user_id for work in memory.backlog()} == {"ben"}


def test_flush_and_close_are_bounded_when_a_model_hangs(path):
    released, others = threading.Event(), set(threading.enumerate())
    memory = Memory(path, embedder=None, llm=lambda prompt: released.wait(), confirmation_window=0)
    memory.session("ana", "s").add("I have started to keep bees")
    assert "extract" in [work.stage for work in memory.flush(timeout=0.3)]
    memory.close(timeout=0.1)
    with Memory(path, embedder=None, llm=lambda prompt: '{"facts": []}') as next_process:
        assert [work for work in next_process.flush(timeout=60) if not work.error] == [], "the lease is free"
    released.set()
    for thread in set(threading.enumerate()) - others:
        thread.join(30)  # The model's late reply must not be logged during another test.


def test_work_that_outlasts_close_is_no_failure(path, caplog, monkeypatch):
    monkeypatch.setattr("memkit_core.background.worker._STOP_SECONDS", 0.01)
    started, released, others = threading.Event(), threading.Event(), set(threading.enumerate())

    def slow(texts):
        if any("bees" in text for text in texts):
            started.set()
            released.wait()
        return word_vectors(texts)

    memory = Memory(path, embedder=slow)
    memory.session("ana", "s").add("I have started to keep bees")
    assert started.wait(30)
    memory.close(timeout=0.05)
    memory._worker.before_exit()  # The process's exit stops the worker a second time.
    released.set()
    for thread in set(threading.enumerate()) - others:
        thread.join(30)
    assert [record.message for record in caplog.records if record.levelname != "INFO"] == []
    with Memory(path, embedder=word_vectors) as next_process:
        assert next_process.flush() == []


@pytest.mark.parametrize("option", ["embedder", "llm"])
def test_a_model_of_the_wrong_type_is_named(option):
    with pytest.raises(TypeError, match=f"{option} must be"):
        Memory(**{option: 42})


def test_a_cache_smaller_than_one_user_still_gives_right_answers(path):
    with Memory(path, embedder=word_vectors, cache_bytes=1) as memory:
        for n in range(6):
            chat = memory.session(f"user {n % 2}", "s")
            chat.add(f"hive h{n}x")
            memory.flush()
            assert len(chat.search("hive")) == n // 2 + 1


def test_a_missing_embedder_is_in_every_report_and_in_the_log_once(caplog):
    def embedder(texts):
        raise ConnectionError

    with Memory(embedder=embedder, background=False) as memory:
        chat = memory.session("ana", "s")
        chat.add("I keep bees")
        assert all(chat.context("bees?").report.missing for _ in range(3))
    assert caplog.text.count("keyword alone") == 1
