import json

import pytest

from experience.scenes import recall_often

WORDINGS = [
    "I run every morning.",
    "Every morning I go for a run.",
    "I always start my day with a run.",
    "I go jogging each morning.",
    "Running in the morning is my daily habit.",
]
RELATED = ["I run every morning.", "I swim every morning.", "I run on Sunday evenings."]


def reflected(memory, texts, query="morning run"):
    chat = memory.session("ana", "s")
    ids = [chat.add(text) for text in texts]
    recall_often(chat, query)
    memory.maintain()
    return chat, ids


def reflecting(reply, prompts=None):
    def llm(prompt):
        if not prompt.startswith("Below are numbered"):
            return '{"facts": []}'
        (prompts if prompts is not None else []).append(prompt)
        return json.dumps(reply)

    return llm


def test_five_wordings_become_one_memory_with_five_sources(memory):
    chat, ids = reflected(memory, WORDINGS)
    (note,) = chat.notes()
    assert (note.kind, note.derived, list(note.sources)) == ("merged", True, ids)
    text = memory.session("ana", "t").context("When do I run?").text
    assert "[said 5 times]" in text
    assert text.count("user: ") == 1
    assert {hit.id for hit in chat.search("morning run jogging")} == set(ids)
    sixth = chat.add("I usually run in the morning.")
    memory.maintain()
    assert [list(note.sources) for note in chat.notes()] == [[*ids, sixth]]


def test_five_wordings_in_chinese(memory):
    wordings = [
        "我每天早上跑步。",
        "每天早晨我都去跑步。",
        "我习惯晨跑。",
        "我一直坚持早上慢跑。",
        "早上我通常会跑步。",
    ]
    chat, ids = reflected(memory, [*wordings, "我每天早上游泳。"], "早上跑步")
    assert [list(note.sources) for note in chat.notes()] == [ids[:5]]


def test_three_related_habits_stay_three(memory):
    chat, _ = reflected(memory, RELATED * 3)
    assert sorted((note.text, len(note.sources)) for note in chat.notes()) == sorted((t, 3) for t in RELATED)


def test_likeness_forms_no_chain(memory):
    texts = ["I eat low-salt.", "I eat before rowing.", "I rowed at school.", "I eat after rowing."]
    texts += ["I eat rice more than beans.", "I eat beans more than rice.", "I eat at 6.", "I eat at 7."]
    texts += ["My fish eats my plant.", "My plant eats my fish."]
    texts += ["I ate soup yesterday."] * 2
    chat, _ = reflected(memory, texts, "what do I eat")
    assert chat.notes() == []


def test_only_often_recalled_topics_of_five_memories(memory):
    assert reflected(memory, WORDINGS[:4])[0].notes() == []
    other = memory.session("bo", "s")
    other.add_many({"text": text} for text in WORDINGS)
    memory.maintain()
    assert other.notes() == []


def test_a_contradiction_replaces_the_merge(memory, clock):
    chat, ids = reflected(memory, WORDINGS)
    clock.advance(days=40)
    denial = chat.add("I don't run in the morning any more.")
    memory.maintain()
    assert [(note.kind, note.sources) for note in chat.notes()] == [("contradiction", (ids[-1], denial))]


def test_a_strong_event_prompts_reflection(memory, chat):
    chat.add_many({"text": text} for text in WORDINGS)
    recall_often(chat, "morning run")
    memory.flush()
    assert chat.notes() == []
    chat.add("I am so furious, the launch failed!")
    memory.flush()
    assert len(chat.notes()) == 1


def test_insights_need_confidence_sources_and_grounds_and_are_no_evidence(opened):
    insights = [
        {"text": "The user trains for a marathon each morning.", "confidence": 0.9, "sources": [1, 2, 3]},
        {"text": "The user may hate a slow morning.", "confidence": 0.7, "sources": [1, 2]},
        {"text": "The user runs 42 km each morning.", "confidence": 0.99, "sources": [1, 99, 2]},
    ]
    prompts = []
    memory = opened(llm=reflecting({"insights": insights}, prompts))
    chat, ids = reflected(memory, WORDINGS)
    (insight,) = [note for note in chat.notes() if note.kind == "insight"]
    assert (insight.confidence, list(insight.sources)) == (0.9, ids[:3])
    assert "[inferred from 3 turns]: The user trains" in chat.context("Am I training for a marathon?").text
    assert "marathon" not in str(chat.facts())
    claim, shown = "You told me that you train for a marathon.", chat.context("Am I training for a marathon?")
    assert not chat.verify(claim).ok
    assert not chat.verify(claim, system=f"Be brief.\n\n{shown.text}").ok
    memory.maintain()
    assert len(prompts) == 1


def test_the_model_merges_what_rules_cannot(opened):
    texts = [*WORDINGS[:3], "Before breakfast I lace up and run a loop.", "A dawn run is what wakes me."]
    chat, ids = reflected(opened(llm=reflecting({"duplicates": [[1, 2, 3, 4, 5]]})), texts)
    assert [list(note.sources) for note in chat.notes()] == [ids]


def test_a_failing_model_is_reported_and_tried_again(opened):
    memory = opened(llm=reflecting("no"))
    chat, _ = reflected(memory, WORDINGS)
    assert "no complete JSON" in memory.maintain().errors[0]
    insight = {"text": "The user is a morning person.", "confidence": 0.8, "sources": [1, 2]}
    assert opened(llm=reflecting({"insights": [insight]})).maintain().errors == ()
    assert "insight" in [note.kind for note in chat.notes()]


@pytest.mark.parametrize("undo", ["erase", "clear"])
def test_a_note_goes_with_its_sources(memory, undo):
    chat, ids = reflected(memory, WORDINGS)
    memory.erase("ana", ids=ids[0]) if undo == "erase" else chat.clear()
    assert chat.notes() == []


def test_domains_and_speakers_are_not_mixed(memory):
    for n, text in enumerate(WORDINGS):
        memory.session("ana", "s", domain="ab"[n % 2]).add(text)
        memory.session("bo", "s").add(text, name=["Bo", "Cy"][n % 2])
    chats = memory.session("ana", "s", grants=["a", "b"]), memory.session("bo", "s")
    for chat in chats:
        recall_often(chat, "morning run")
    memory.maintain()
    assert [chat.notes() for chat in chats] == [[], []]


@pytest.mark.parametrize(
    "wordings",
    [
        "I drink a cup of green tea after lunch.|After lunch I always have green tea."
        "|Green tea is my usual after-lunch drink.|I never skip my green tea once lunch is over."
        "|Every day after lunch I make myself some green tea.",
        "I read before bed every night.|Every night I read a book before going to sleep."
        "|I always read a few pages at bedtime.|Reading before bed is my nightly habit."
        "|I usually end my day by reading in bed.",
        "I cycle to work every day.|I ride my bike to the office daily.|I commute by bike."
        "|Every day I bike to work.|I always go to work by bicycle.",
        "我每天睡前看书。|睡觉之前我总要读一会儿书。|我习惯睡前读书。|每晚睡前我都看几页书。|睡前看书是我的习惯。",
        "我午饭后喝绿茶。|每天吃完午饭我都喝一杯绿茶。|我习惯午饭后来杯绿茶。|午餐后我总是喝绿茶。|午饭之后喝绿茶是我的习惯。",
    ],
    ids=["tea", "reading", "cycling", "reading in Chinese", "tea in Chinese"],
)
def test_freer_wordings_merge(memory, wordings):
    texts = wordings.split("|")
    chat, ids = reflected(memory, texts, texts[0])
    assert [(note.kind, list(note.sources)) for note in chat.notes()] == [("merged", ids)]


@pytest.mark.parametrize(
    "pair",
    [
        ("I drink tea after lunch.", "I drink tea before lunch."),
        ("I eat lunch after running.", "I run after lunch."),
        ("I cook for my wife.", "I cook with my wife."),
        ("I walk to work.", "I walk at work."),
        ("I take my son to school.", "My son goes to school."),
        ("我给妈妈做饭。", "妈妈给我做饭。"),
        ("我午饭前喝绿茶。", "我午饭后喝绿茶。"),
    ],
)
def test_a_small_word_keeps_two_habits_apart(memory, pair):
    chat, _ = reflected(memory, pair * 3, pair[0])
    assert sorted((note.text, len(note.sources)) for note in chat.notes()) == sorted((t, 3) for t in pair)
