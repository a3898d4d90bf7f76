import pytest

from memkit_core import Memory
from support import Clock

NOTED = ("assistant", "Noted. How do you like it?")


@pytest.mark.parametrize("flushing", [False, True], ids=["in the window", "after it"])
@pytest.mark.parametrize(
    "cue",
    [
        "wait, don't",
        "Just kidding!",
        "jk lol",
        "never mind",
        "scratch that",
        "don't save that",
        "算了",
        "开玩笑的啦",
    ],
)
def test_takes_back_the_last_statement_and_no_other(learned, cue, flushing):
    assert learned("I'm vegan", "I live in Paris", NOTED, cue, flushing=flushing) == {"diet=vegan"}


@pytest.mark.parametrize(
    ("turns", "left"),
    [
        (["I'm vegan. I live on Mars and I own a yacht. Just kidding"], {"diet=vegan"}),
        (["i live in paris jk i live in ghent"], {"home=ghent"}),
        (["我叫小王，我住在火星，开玩笑的"], {"name=小王"}),
        (["I own a yacht! It's huge. What should I call it?", "lol", "just kidding"], set()),
        (["I'm vegan and I own a yacht", "I was kidding about the yacht"], {"diet=vegan"}),
        (["I work at Norvik", "I love jazz", "forget what I said about my job"], {"likes=jazz"}),
        (
            ["I live in Ghent", "I'm based in Ghent", "I love jazz", "Forget that I live in Ghent"],
            {"likes=jazz"},
        ),
        (["I live in Paris", "Is Paris big?", "forget what I said about Paris"], set()),
        (["I love jazz", "I love olives", "ok", "please forget what I said about jazz"], {"likes=olives"}),
        (["I love jazz", "forget what I said about cricket"], {"likes=jazz"}),
        (["我对花生过敏", "我住在北京", "忘掉我说的花生过敏的事吧"], {"home=北京"}),
        (["我住在北京", "我喜欢跑步", "住在北京是开玩笑的"], {"likes=跑步"}),
        (["I live in Ghent", "I moved to Paris", "just kidding"], {"home=Ghent"}),
        (["我住在北京", "我喜欢跑步", "关于北京的事，当我没说"], {"likes=跑步"}),
        (["I'm a pilot", "Can you forget that?"], set()),
        (["I'm a pilot", "Ha, just kidding about that"], set()),
        # These call off something else.
        (["I'm vegan", "Book a table at Noma", "wait, don't"], {"diet=vegan"}),
        (["I'm vegan, can you book Noma?", "wait, don't book it"], {"diet=vegan"}),
        (["I'm vegan. Can you find a restaurant?", "never mind"], {"diet=vegan"}),
        (["I'm vegan", ("assistant", "Want me to find a restaurant?"), "never mind"], {"diet=vegan"}),
        (["我对花生过敏，算了，不吃了"], {"allergy=花生"}),
    ],
)
@pytest.mark.parametrize("flushing", [False, True])
def test_finds_what_is_meant(learned, turns, left, flushing):
    assert learned(*turns, flushing=flushing) == left


@pytest.mark.parametrize(
    "text",
    [
        "don't forget",
        "Don't forget that!",
        "I'm not kidding",
        "no kidding",
        "are you kidding?",
        "he was just kidding",
        'What does "just kidding" mean?',
        "I don't",
        "I always forget my keys",
        "算了一下，一共三百",
        "我没开玩笑",
        "别忘了",
        "我忘了我的密码",
    ],
)
def test_takes_nothing_back(learned, text):
    assert "home=Paris" in learned("I live in Paris", NOTED, text)


def test_only_the_speaker_takes_their_words_back(memory, chat):
    chat.add("I live in Paris", name="Maren")
    chat.add("just kidding", name="Tomas")
    chat.add("just kidding", role="assistant")
    memory.session("ana", "tuesday").add("just kidding", name="Maren")
    memory.flush()
    assert [fact.value for fact in chat.facts()] == ["Paris"]


def test_a_topic_is_found_in_other_sessions_but_not_other_domains(memory, chat):
    chat.add("I love jazz")
    finance = memory.session("ana", "bank", domain="finance")
    finance.add("My salary is 5000")
    memory.session("ana", "tuesday").add("Forget what I said about jazz. Forget my salary.")
    memory.flush()
    assert [fact.value for fact in finance.facts()] == ["5000"]


def test_withdrawals_and_clear_do_not_undo_each_other(memory, chat):
    for text in ("I love jazz", "I live in Paris", "just kidding"):
        chat.add(text)
        memory.flush()
    chat.clear()
    assert [fact.value for fact in chat.facts()] == ["jazz"]
    chat.add("forget what I said about jazz")
    memory.flush()
    assert chat.facts() == []


def test_the_turn_stays_recallable_with_its_mark(say):
    text = say("I live in Paris", "just kidding").context("Do I live in Paris?").text
    assert "I live in Paris" in text
    assert "withdrawn" in text


def test_a_statement_taken_back_in_the_window_never_becomes_evidence():
    with Memory(embedder=None, clock=Clock()) as memory:
        chat = memory.session("ana", "monday")
        chat.add("I live in Paris")
        chat.add("wait, don't")
        memory.flush()
        assert [(d.reason, d.evidence) for d in chat.decisions()] == [("withdrawn", 0), ("withdrawal", 0)]
