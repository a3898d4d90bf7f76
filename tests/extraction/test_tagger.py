"""Notes and doubts, with the shipped weights and the default embedder."""

import shutil
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memkit_core import Memory
from memkit_core.tools import memory_tools
from support import raw_bytes, word_vectors

START = datetime(2026, 3, 2, tzinfo=UTC)


@pytest.fixture(scope="module")
def shared_memory():
    with Memory(background=False) as memory:
        yield memory


@pytest.fixture
def tell(shared_memory):
    """Say each turn in a session of its own, a week apart, and return a later session."""

    def tell(*turns, memory=shared_memory):
        user = f"user {len(memory.users())}"
        for n, text in enumerate(turns):
            memory.session(user, f"s{n}").add(text, at=START + timedelta(weeks=n))
            assert memory.flush() == []
        return memory.session(user, "later")

    return tell


def values(facts):
    return [fact.value for fact in facts]


@pytest.mark.parametrize(
    "text",
    [
        "nights as a lock keeper are wrecking my sleep, any tips",
        "Been playing the bassoon in a community orchestra for nine years",
        "我在港务局开吊车，腰老是疼",
    ],
)
def test_a_sentence_that_no_rule_reads_is_kept_word_for_word_with_its_date(tell, text):
    [note] = tell(text).facts()
    assert (note.attribute, note.value, note.since, note.evidence[0].quote) == ("note", text, START, text)
    assert "picked" in note.labels


@pytest.mark.parametrize(
    "text",
    [
        "what's the capital of peru",
        "set a timer for ten minutes",
        "Proofread this email:\nI've been playing the bassoon in an orchestra for nine years",
        "Been playing the bassoon in a community orchestra for nine years. Just kidding",
        "帮我查一下明天的天气",
    ],
)
def test_nothing_is_kept_of_a_request_a_paste_or_a_joke(tell, text):
    assert tell(text).facts() == []


def test_only_the_telling_sentence_of_a_long_turn_is_kept(tell):
    telling = "I've been restoring pipe organs for a living since 2009."
    asking = "Can you explain how compound interest works? Please show the formula as well. " * 2
    assert values(tell(asking + telling).facts()) == [telling]


def test_a_sentence_that_the_rules_have_read_is_not_kept_twice(tell):
    assert values(tell("I live in Ghent").facts()) == ["Ghent"]


def test_a_note_holds_no_secret(tell):
    chat = tell("I run the bakery's website and my password is plum-Otter-71")
    assert "Otter" not in str([*chat.facts(), chat.context("bakery website password")])


@pytest.mark.parametrize(("text", "names"), [("I'm Oyelaran", ["Oyelaran"]), ("I'm Nigerian", [])])
def test_a_bare_word_is_a_name_only_if_both_readers_think_so(tell, text, names):
    assert values(tell(text).facts(attribute="name")) == names


@pytest.mark.parametrize("options", [{}, {"embedder": None}])
@pytest.mark.parametrize(
    ("first", "later", "value"),
    [
        ("I take warfarin", "Cardiologist swapped the warfarin for apixaban", "warfarin"),
        ("I take warfarin", "I quit taking warfarin", "warfarin"),
        ("I work at Halden", "handed in my notice at Halden and I'm out", "Halden"),
        ("我住在宁波", "宁波的房子退租了，以后不回去了", "宁波"),
    ],
)
def test_a_value_that_later_words_end_is_in_doubt_and_shown_with_them(tell, options, first, later, value):
    with Memory(background=False, **options) as memory:
        chat = tell(first, later, memory=memory)
        assert value not in values(chat.facts())
        [doubted] = chat.conflicts()
        assert (doubted.value, doubted.status, doubted.doubt.quote) == (value, "doubted", later)
        lines = chat.context("Suggest a film").text.splitlines()
        assert [later in line for line in lines if "[may have changed]" in line] == [True]


@pytest.mark.parametrize(
    ("first", "later", "value"),
    [
        ("I live in Ghent", "what's on in Ghent this weekend?", "Ghent"),
        ("I take warfarin", "can I drink cranberry juice with warfarin?", "warfarin"),
        ("I work at Halden", "my neighbour just quit Halden", "Halden"),
        ("我住在宁波", "宁波这周末有什么好玩的？", "宁波"),
    ],
)
def test_naming_a_value_does_not_put_it_in_doubt(tell, first, later, value):
    chat = tell(first, later)
    assert value in values(chat.facts())
    assert chat.conflicts() == []


def test_a_fact_in_doubt_supports_no_answer(tell):
    assert tell("I live in Ghent").verify("You live in Ghent.").ok
    assert (
        not tell("I live in Ghent", "handed back the keys in Ghent for good").verify("You live in Ghent.").ok
    )


@pytest.mark.parametrize(
    ("settle", "holds"),
    [
        (lambda chat: chat.add("I take warfarin"), True),
        (lambda chat: chat.resolve("user", "medication", "warfarin"), True),
        (lambda chat: chat.remember("user", "medication", "warfarin", kind="ending"), False),
    ],
)
def test_the_user_or_the_app_settles_a_doubt(tell, shared_memory, settle, holds):
    chat = tell("I take warfarin", "Cardiologist swapped the warfarin for apixaban")
    settle(chat)
    shared_memory.flush()
    assert chat.conflicts() == []
    assert ("warfarin" in values(chat.facts())) == holds


def test_what_the_app_recorded_is_never_put_in_doubt(tell, shared_memory):
    chat = tell("hello")
    chat.remember("user", "medication", "warfarin", at=START)
    chat.add("Cardiologist swapped the warfarin for apixaban")
    shared_memory.flush()
    assert "warfarin" in values(chat.facts())


def test_erasing_the_later_words_lifts_the_doubt_and_erasing_the_value_leaves_no_trace(tell, path):
    with Memory(path, background=False) as memory:
        chat = tell("I take warfarin", "Cardiologist swapped the warfarin for apixaban", memory=memory)
        memory.erase(chat.user_id, session="s1")
        assert values(chat.facts()) == ["warfarin"]
        assert b"apixaban" not in raw_bytes(path)
        chat.add("Cardiologist swapped the warfarin for apixaban")
        memory.flush()
        memory.erase(chat.user_id, containing="warfarin")
        assert b"warfarin" not in raw_bytes(path)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("My son is allergic to sesame", "sesame"),
        ("packed lunch ideas? my youngest can't have sesame, she swells right up", "sesame"),
        ("我女儿对花生过敏", "花生"),
        ("From now on answer in bullet points", "bullet points"),
        ("I always want metric units in your answers, never imperial", "metric"),
    ],
)
def test_constraints_and_standing_instructions_reach_an_unrelated_prompt(tell, text, word):
    chat = tell(text, *(f"What is {n} squared?" for n in range(20)))
    without_turns = chat.context("Suggest a dinner").text.partition("\n2026-")[0]
    assert word in without_turns


def test_a_revoked_instruction_no_longer_stands(tell):
    chat = tell("From now on answer in bullet points", "ok the bullet points thing isn't working, drop it")
    assert "Standing instructions" not in chat.context("Suggest a dinner").text


def test_a_store_of_the_first_release_is_read_again_and_decisions_stay(path):
    # That release took "Nigerian" for each user's name, and "Nantes" for Ana's home.
    shutil.copy(Path(__file__).parent / "released.sqlite", path)
    with Memory(path, embedder=None) as memory:
        assert memory.flush() == []
        ana = memory.session("ana", "monday")
        assert {f.attribute: f.value for f in ana.facts()} == {"name": "Ana", "home": "Tartu", "tier": "gold"}
        assert values(ana.conflicts()) == ["warfarin"]
        assert len(ana.messages()) == 6
        for decided in ("ben", "cy"):  # An app resolved one's name, and pinned the other's.
            assert values(memory.session(decided, "monday").facts()) == ["Nigerian"]


def test_a_doubt_outlasts_a_cleared_turn_and_the_erasure_of_one_mention(tell, shared_memory):
    swap = "Cardiologist swapped the warfarin for apixaban"
    chat = tell("I take warfarin", "I take warfarin", swap)
    shared_memory.erase(chat.user_id, session="s1")
    assert swap in chat.profile().text.partition("[may have changed]")[2].splitlines()[0]
    shared_memory.session(chat.user_id, "s2").clear()
    assert swap in chat.context("Suggest a film").text


def test_an_agent_settles_a_doubt_when_the_user_confirms_the_value(tell):
    chat = tell("I take warfarin", "Cardiologist swapped the warfarin for apixaban")
    chat.add_many([{"text": "Are you still taking warfarin?", "role": "assistant"}, {"text": "Yes"}])
    _, _, correct_fact = memory_tools(lambda: chat)
    assert correct_fact("medication", "warfarin") == "Corrected."
    assert "warfarin" in values(chat.facts())


def test_erasing_a_fact_takes_a_note_that_repeats_it_from_a_cleared_turn(tell, shared_memory):
    chat = tell("I work at Norvik", "Been running the night shift at Norvik for nine years")
    shared_memory.session(chat.user_id, "s1").clear()
    assert len(chat.facts()) == 2
    shared_memory.erase(chat.user_id, fact=("user", "employer"))
    assert "Norvik" not in str(chat.history())


def test_a_request_to_forget_a_topic_withdraws_every_note_on_it(tell):
    told = "I was diagnosed with epilepsy last year", "My epilepsy means I can't drive"
    assert tell(*told).facts()
    assert tell(*told, "Forget what I said about my epilepsy").facts() == []


def test_a_named_speakers_constraints_are_in_every_prompt(tell, shared_memory):
    chat = tell("hello")
    for text in ("I'm allergic to peanuts", "My daughter is allergic to sesame"):
        chat.add(text, name="Ana")
    shared_memory.flush()
    facts = chat.context("Suggest a dinner").text.partition("\n20")[0]
    assert "peanuts" in facts
    assert "sesame" in facts


@given(st.text(min_size=1, max_size=600).filter(str.strip))
def test_any_text_is_read_and_every_note_is_a_part_of_it(shared_memory, text):
    chat = shared_memory.session(f"user {len(shared_memory.users())}", "monday")
    chat.add(f"I keep bees on the allotment {text}")
    assert shared_memory.flush() == []
    assert all(f.value in chat.messages()[0].text for f in chat.facts() if "picked" in f.labels)


def test_the_weights_are_small():
    assert sum(len(file.read_bytes()) for file in (files("memkit_core.models") / "weights").iterdir()) < 3e6


def test_words_to_another_speaker_are_no_note(tell, shared_memory):
    chat = tell("hello")
    chat.add("Hi there", name="Priya")
    chat.add("Wow, Priya, nine years on the bassoon!", name="Tom")
    shared_memory.flush()
    assert chat.facts() == []


@pytest.mark.parametrize("name", ["Maria", "Dumobax", "Jon", "Oksana", "Wei"])
@pytest.mark.parametrize("news", ["{} works at Siemens now.", "{} lives in Leeds now.", "{} moved to Rome."])
def test_news_of_a_relative_puts_none_of_the_users_facts_in_doubt(tell, name, news):
    chat = tell("I work at Acme. I live in Ghent.", f"My sister is called {name}.", news.format(name))
    assert chat.conflicts() == []
    assert sorted(values(f for f in chat.facts(subject="user") if f.attribute != "note")) == sorted(
        ["Acme", "Ghent", name]
    )


@pytest.mark.parametrize("name", ["Novegix", "Letubux", "Rufagix"])
def test_a_relative_with_an_unusual_name_is_kept_with_any_embedder(tell, name):
    with Memory(embedder=word_vectors, background=False) as memory:
        chat = tell(
            f"I live in Bamanox now. I just joined Dopobix. My sister is called {name}.", memory=memory
        )
        assert values(chat.facts(attribute="sister")) == [name]


@pytest.mark.parametrize(
    ("known", "news"),
    [
        ("My wife is Ana.", "My wife Ana died last month."),
        ("My dog is called Rex.", "My dog Rex passed away."),
        ("My husband is Tom.", "Tom moved to Rome after our divorce."),
        ("My husband is Tom.", "Tom lives in Leeds now, we got divorced."),
    ],
)
def test_a_death_or_a_parting_puts_the_relation_in_doubt(tell, known, news):
    chat = tell(known, news)
    assert len(chat.conflicts()) == 1
    assert [fact for fact in chat.facts(subject="user") if fact.attribute != "note"] == []


@pytest.mark.parametrize("text", ["My child Component does not render.", "My child Task never finishes."])
def test_a_word_with_a_capital_after_a_role_is_not_always_a_name(tell, text):
    assert tell(text).facts(attribute="child") == []


@pytest.mark.parametrize(
    "start",
    ["Tom left the company", "Maria dumped me", "The tenants gave notice", "She got fed up", "They sold up"],
)
def test_someone_elses_move_is_not_the_users(tell, start):
    assert "Rome" not in values(tell("I live in Ghent.", f"{start} and moved to Rome.").facts(subject="user"))


@pytest.mark.parametrize(
    ("text", "attribute", "value"),
    [
        ("Just got married and moved to Leeds.", "home", "Leeds"),
        ("After the divorce I packed up and moved to Rome.", "home", "Rome"),
        ("The day I retired we sold up and moved to Rome.", "home", "Rome"),
        ("I finished my degree, got a job and moved to Dublin.", "home", "Dublin"),
        ("我辞了职，卖了房子，然后搬到了大理。", "home", "大理"),
        ("Diabetic and allergic to penicillin.", "allergy", "penicillin"),
        ("Sam here, and allergic to peanuts.", "allergy", "peanuts"),
        ("他们给做了检查，而且对花生过敏。", "allergy", "花生"),
        ("My son is called Leo and I no longer work at Intel.", "son", "Leo"),
        ("My wife is called Anna but we no longer live in Rome.", "wife", "Anna"),
        ("不吃辣，而且对花生过敏。", "allergy", "花生"),
    ],
)
def test_the_users_own_fact_is_kept_whatever_clause_it_is_joined_to(tell, text, attribute, value):
    assert values(tell("I live in Ghent.", text).facts(subject="user", attribute=attribute)) == [value]


@pytest.mark.parametrize(
    ("role", "name", "news"),
    [
        ("son", "Leo", "My son Leo doesn't like broccoli anymore."),
        ("sister", "Maria", "Maria moved to Rome, I miss her."),
        ("brother", "Sam", "Sam moved to the US."),
        ("wife", "Ana", "My wife Ana no longer drinks coffee."),
        ("wife", "Ana", "Ana works at Siemens now and I'm so proud."),
    ],
)
def test_news_of_a_relative_that_mentions_the_user_leaves_the_relation(tell, role, name, news):
    chat = tell(f"My {role} is {name}.", news)
    assert (values(chat.facts(subject="user", attribute=role)), chat.conflicts()) == ([name], [])


def test_what_a_relative_has_given_up_is_kept(tell):
    assert values(tell("My wife Ana no longer drinks coffee.").facts(subject="Ana")) == ["coffee"]


def test_a_person_who_is_named_in_passing_is_kept(tell):
    assert values(
        tell("My boss Priya wants the report by Friday.").facts(subject="user", attribute="boss")
    ) == ["Priya"]
