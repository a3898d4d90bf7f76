"""Vectors are kept in the log, and keyword analysis with its saved stretches."""

import random
from datetime import UTC, datetime

import pytest

from memkit_core import Memory, Message
from memkit_core.recall import index
from memkit_core.recall.ranking import rank
from memkit_core.recall.reads import read_query
from memkit_core.recall.vector_scores import NearestTurns, QueryVector
from support import word_vectors

WORDS = "apple boat cedar drum eagle fern grape harp iris jade kiln lamp 苹果 小船 maple nest".split()  # noqa: SIM905


class Model:
    """An embedder for which "feline" means "cat"."""

    def __init__(self, name="first", size=64, refuses="\0"):
        self.model, self.size, self.refuses, self.seen = name, size, refuses, []

    def embed_documents(self, texts):
        if any(self.refuses in text for text in texts):
            raise TimeoutError
        self.seen += texts
        return word_vectors(texts, self.size)

    def embed_query(self, text):
        if self.refuses in text:
            raise TimeoutError
        return word_vectors([text.replace("feline", "cat")], self.size)[0]


def fill(memory, turns, after_each=lambda: None):
    chance = random.Random(1)
    for n in range(turns):
        memory.session("ana", f"s{n % 3}").add(" ".join(chance.sample(WORDS, 4)) + f" n{n}", id=str(n))
        after_each()
    memory.flush()


def ranking(memory):
    hits = memory.session("ana", "now").search("cedar drum 苹果", 30)
    return [(hit.id, pytest.approx(hit.score, rel=1e-3)) for hit in hits]


def test_a_new_process_ranks_the_same_from_saved_blocks(path, monkeypatch):
    with Memory(path, embedder=word_vectors, background=False) as memory:
        chat = memory.session("ana", "now")
        fill(memory, 150, lambda: (memory.flush(), chat.search("apple")))
        warm = ranking(memory)
    analysed, analyse = [], index.analyse
    monkeypatch.setattr(index, "analyse", lambda turns: analysed.extend(turns) or analyse(turns))
    with Memory(path, embedder=word_vectors, background=False) as memory:
        assert ranking(memory) == warm
        assert len(analysed) < 40
        analysed.clear()
        memory.session("ana", "s0").clear()
        memory.flush()
        assert {hit.session for hit in memory.session("ana", "now").search("cedar", 99)} == {"s1", "s2"}
        assert len(analysed) < 40


def test_earlier_searches_and_other_domains_do_not_change_a_long_historys_ranking():
    chance = random.Random(2)
    with (
        Memory(embedder=word_vectors, background=False) as busy,
        Memory(embedder=word_vectors, background=False) as plain,
    ):
        work = busy.session("ana", "office", domain="work")
        for n in range(12):
            texts = {f"{n}-{m}": " ".join(chance.sample(WORDS, 4)) + f" n{m}" for m in range(30)}
            for memory in busy, plain:
                when = datetime(2025, 1, n + 1, tzinfo=UTC)
                memory.session("ana", f"s{n}").add_many(
                    Message(t, id=id_, at=when) for id_, t in texts.items()
                )
            work.add_many(Message(f"cedar report {n} {m}") for m in range(10))
            busy.flush()
            ranking(busy)
            work.search("cedar")
        plain.flush()
        assert ranking(busy) == ranking(plain)


def test_erasing_a_turn_saves_the_rest_of_its_block_again(path, monkeypatch):
    with Memory(path, embedder=None, background=False) as memory:
        fill(memory, 150)
        memory.erase("ana", ids=[str(n) for n in range(0, 150, 10)])
        memory.flush()
    analysed, analyse = [], index.analyse
    monkeypatch.setattr(index, "analyse", lambda turns: analysed.extend(turns) or analyse(turns))
    with Memory(path, embedder=None, background=False) as memory:
        chat = memory.session("ana", "now")
        assert chat.search("n11")[0].id == "11"
        assert not any("n10" in hit.text.split() for hit in chat.search("n10", 150))
        assert len(analysed) < 40


def test_blocks_of_another_version_are_ignored(path, monkeypatch):
    with Memory(path, embedder=None, background=False) as memory:
        fill(memory, 100)
        before = ranking(memory)
    monkeypatch.setattr(index, "VERSION", -1)
    with Memory(path, embedder=None, background=False) as memory:
        assert ranking(memory) == before


@pytest.mark.parametrize("size", [64, 48])
def test_a_new_model_rebuilds_the_vectors_and_never_reads_the_old(path, size):
    with Memory(path, embedder=Model(), background=False) as memory:
        memory.session("ana", "a").add("my cat sleeps")
        memory.flush()
        assert "meaning" in memory.session("ana", "a").search("feline")[0].why
    second = Model("second", size)
    with Memory(path, embedder=second, background=False) as memory:
        chat = memory.session("ana", "a")
        assert chat.search("feline") == []
        memory.flush()
        assert chat.search("feline")[0].text == "my cat sleeps"
    assert second.seen == ["my cat sleeps"]


def test_a_text_that_the_embedder_refuses_holds_up_no_other():
    model = Model(refuses="olives")
    with Memory(embedder=model, background=False) as memory:
        chat = memory.session("ana", "a")
        chat.add_many({"text": text} for text in ["I keep bees", "I hate olives", "my cat sleeps"])
        (left,) = memory.flush()
        assert "no vector for 1 of the turns" in left.error
        assert chat.search("feline")[0].text == "my cat sleeps"
        assert chat.search("olive")[0].text == "I hate olives"
        model.refuses = "\0"
        memory.retry()
        assert memory.flush() == []
    assert [text for text in model.seen if text != "hello"] == [
        "I keep bees",
        "my cat sleeps",
        "I hate olives",
    ]


def test_recall_goes_on_by_keyword_while_the_embedder_is_down():
    model = Model(refuses="")
    with Memory(embedder=model, background=False) as memory:
        memory.session("ana", "a").add("my cat sleeps")
        assert memory.flush()
        context = memory.session("ana", "b").context("cat")
        assert "my cat sleeps" in context.text
        assert "keyword alone" in context.report.missing[0]
        model.refuses = "\0"
        assert memory.flush() == []
        assert memory.session("ana", "b").search("feline")


def test_the_embedder_gets_no_secret_and_little_of_a_long_turn():
    model = Model()
    with Memory(embedder=model, background=False) as memory:
        memory.session("ana", "a").add("My password is plum-Otter-71. " + "Many more words. " * 5000)
        memory.session("ana", "a").add("")
        assert memory.flush() == []
    assert "Otter" not in "".join(model.seen)
    assert sum(map(len, model.seen)) <= 2400


def test_an_outside_index_stands_in_for_the_scan():
    model = Model(size=512)
    with Memory(embedder=model, background=False) as memory:
        chat = memory.session("ana", "a")
        chat.add("my cat sleeps", id="cat")
        fill(memory, 200)
        query, _ = read_query(chat._scope, "feline")
        query_vector = QueryVector("first/512", memory._engine.embedder.query("feline"), 1)
        with chat._scope.view() as view:
            part = view.part(index.RecallIndex)
            rows, cat, end = part.visible(frozenset()), view.by_id["cat"].position, view.head.position
            for nearby, ids in [
                (NearestTurns([cat], end), ["cat"]),
                (NearestTurns([], 0), ["cat"]),
                (NearestTurns([], end), []),
            ]:
                assert [
                    c.record.id for c in rank(part, query, query_vector, rows, rows, 1, ~rows, nearby)
                ] == ids


def test_the_default_embedder_finds_by_meaning():
    with Memory(background=False) as memory:
        chat = memory.session("ana", "a")
        chat.add_many({"text": t} for t in ["My laptop broke", "I am allergic to shellfish", "我住在苏州"])
        if memory.flush():
            pytest.skip("the default embedder is not available")
        assert chat.search("Which seafood dish should I order?")[0].text == "I am allergic to shellfish"
        assert chat.search("我住哪个城市？")[0].text == "我住在苏州"
