"""A long log is loaded by the page and held more compactly, which must change no result."""

from itertools import islice

from benchmarks import synthetic
from memkit_core import Memory, Message
from memkit_core.log import views
from memkit_core.recall import arrays, index
from memkit_core.stores import STRETCH


def test_a_log_that_counts_as_long_reads_as_a_short_one_does(path, clock, monkeypatch):
    options = {"embedder": None, "background": False, "clock": clock}
    with Memory(path, **options) as memory:
        turns = islice(synthetic.turns("ana"), 160)
        memory.session("ana", "s").add_many(Message(turn.text, turn.role, at=turn.at) for turn in turns)
        memory.flush()

    def read():
        with Memory(path, **options) as memory:
            chat = memory.session("ana", "today")
            questions = list(islice(synthetic.questions(), 5))
            hits = [(hit.id, hit.score, hit.marks) for each in questions for hit in chat.search(each)]
            return hits, chat.history(), chat.episodes(), chat.context(questions[0]).report.shown

    usual = read()
    for name, value in ("PAGE", STRETCH), ("_LONG_LOG", 0), ("_LARGE_LOAD", 0):
        monkeypatch.setattr(views, name, value)
    monkeypatch.setattr(arrays, "_FULL_RUN", 2000)
    monkeypatch.setattr(index, "_TERMS_AT_ONCE", 1500)
    assert all(usual)
    assert read() == usual
