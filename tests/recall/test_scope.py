import random
from datetime import UTC, datetime

import pytest

from memkit_core import Memory
from support import word_vectors


def day(n):
    return datetime(2025, 3, n, tzinfo=UTC)


@pytest.fixture
def chat(memory):
    memory.session("ana", "a").add("tea in Leeds", at=day(1), id="1", metadata={"app": "web", "n": [1]})
    memory.session("ana", "a").add("tea with milk", "assistant", at=day(2), id="2", metadata={"app": "ios"})
    memory.session("ana", "b").add("tea prices", "tool", at=day(3), id="3")
    return memory.session("ana", "now")


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ({"since": day(2)}, "23"),
        ({"until": day(2)}, "1"),
        ({"session": "a"}, "12"),
        ({"session": ["b", "unknown"]}, "3"),
        ({"role": "assistant"}, "2"),
        ({"role": ["user", "tool"], "since": day(2)}, "3"),
        ({"kind": "turn"}, "123"),
        ({"metadata": {"n": [1]}}, "1"),
        ({"metadata": {"app": "tv"}}, ""),
    ],
)
def test_filters(chat, filters, ids):
    assert sorted(hit.id for hit in chat.search("tea", **filters)) == list(ids)


@pytest.mark.parametrize(
    "bad",
    [{"role": "human"}, {"kind": "x"}, {"k": -1}, {"since": "2025"}, {"metadata": [1]}, {"query": None}],
)
def test_a_bad_argument_is_named(chat, bad):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(bad))} must"):
        chat.search(**{"query": "tea"} | bad)


def test_a_filter_applies_before_the_best_are_picked(memory, chat):
    memory.session("ana", "c").add_many({"text": f"tea tea {n}"} for n in range(300))
    assert [hit.id for hit in chat.search("tea", 1, role="assistant")] == ["2"]


def test_changing_a_hit_changes_no_memory(chat):
    chat.search("Leeds")[0].metadata["n"].append(2)
    assert chat.search("Leeds")[0].metadata["n"] == [1]


async def test_the_async_form_agrees(chat):
    assert await chat.asearch("tea") == chat.search("tea")


@pytest.mark.parametrize("embedder", [None, word_vectors])
def test_a_hidden_domain_is_not_found_and_lends_nothing(embedder):
    with Memory(embedder=embedder, background=False) as memory:
        memory.session("ana", "s", domain="health").add("Do I still take warfarin?")
        memory.session("ana", "s").add("Lovely weather")
        memory.flush()
        assert memory.session("ana", "s", domain="work").search("warfarin") == []
        assert "warfarin" in memory.session("ana", "t", grants="health").search("warfarin")[0].text


@pytest.mark.parametrize("embedder", [None, word_vectors])
@pytest.mark.parametrize("seed", range(4))
def test_a_hidden_domain_moves_no_score(embedder, seed):
    chance = random.Random(seed)
    words = [f"{start}{end}" for start in ("tea", "milk", "rain", "road") for end in ("pot", "bag", "map")]
    said = [(chance.choice([None, "work", "health"]), " ".join(chance.sample(words, 3))) for _ in range(20)]

    def scores(turns):
        with Memory(embedder=embedder, background=False) as memory:
            chat = memory.session("ana", "now", domain="work")
            for domain, text in turns:
                at = datetime(2025, 1, 1, tzinfo=UTC)
                memory.session("ana", domain or "global", domain=domain).add(text, at=at)
                if seed % 2:  # A read between the turns makes the index grow one turn at a time.
                    chat.search("teapot")
            memory.flush()
            return {hit.text: hit.score for hit in chat.search("teapot roadmap", k=20)}

    assert scores(said) == pytest.approx(scores(turn for turn in said if turn[0] != "health"), rel=1e-4)


def test_other_users_move_no_score(memory, chat):
    before = chat.search("tea in Leeds")
    memory.session("ana%", "a").add_many({"text": f"Leeds {n}"} for n in range(50))
    assert chat.search("tea in Leeds") == before


def test_a_shared_space_is_searched_only_by_those_who_name_it(memory, chat):
    memory.shared("acme").add("The tea budget is frozen", id="1")
    hits = memory.session("ana", "now", shared="acme").search("tea budget")
    assert (hits[0].shared, hits[0].text) == ("acme", "The tea budget is frozen")
    assert len(hits) == 4
    assert chat.search("budget") == []


def test_what_is_deleted_is_not_found(memory, chat):
    assert chat.search("tea")
    memory.session("ana", "a").clear()
    assert [hit.id for hit in chat.search("tea")] == ["3"]
    memory.erase("ana")
    assert chat.search("tea") == []
