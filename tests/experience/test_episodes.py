from datetime import timedelta

import pytest

from experience.scenes import use, work
from support import raw_bytes

CHANGE = "We changed the database pool size to 5."
FAILURE = "The deployment failed with a timeout."
COMPLAINT = "This is unacceptable, customers cannot log in!"


@pytest.fixture
def week(memory, clock):
    """A bad Tuesday, with older and happier things around it. It is now the Monday after."""
    memory.session("ana", "old").add("The printer crashed.", at=clock.now - timedelta(days=20))
    chat = memory.session("ana", "tuesday")
    for text in CHANGE, "What time is it?", FAILURE, COMPLAINT, "I passed my driving test!":
        clock.advance(minutes=10)
        chat.add(text)
    memory.flush()
    clock.advance(days=7)
    return memory.session("ana", "later")


def test_what_went_wrong_gives_the_failure_the_change_before_it_and_the_complaint(week):
    change, failure, complaint = week.episodes("what went wrong last week?")
    assert [e.text for e in (change, failure, complaint)] == [CHANGE, FAILURE, COMPLAINT]
    assert [e.kind for e in (change, failure, complaint)] == ["decision", "error", "interaction"]
    assert (failure.outcome, failure.causes, complaint.causes) == ("failure", (change.id,), (failure.id,))
    assert complaint.valence < 0 == change.valence


def test_the_context_lists_episodes_only_when_they_are_asked_for(week):
    text = week.context("What went wrong last week?").text
    assert f"(2) 2025-03-03 [error; likely cause: 1]: {FAILURE}" in text
    assert "Episodes" not in week.context("What is the database pool size?").text


def test_search_by_time_valence_kind_and_topic(week, clock):
    def texts(*args, **options):
        return [episode.text for episode in week.episodes(*args, **options)]

    assert texts(valence=(0.1, 1)) == texts("what went well?") == ["I passed my driving test!"]
    assert texts(kind="error", until=clock.now - timedelta(days=14)) == ["The printer crashed."]
    assert texts("printer") == texts("why did the printer crash?") == ["The printer crashed."]
    assert texts("which decisions did we make?") == [CHANGE]
    assert texts("what went wrong yesterday?") == []
    assert texts(k=1) == ["I passed my driving test!"]


def test_search_by_meaning(opened):
    def embed(texts):
        return [[float("release" in t or "deploy" in t), float("cat" in t), 0.1] for t in texts]

    memory = opened(embedder=embed)
    chat = memory.session("ana", "s")
    wanted = chat.add_episode("The deploy had to be undone", "error")
    chat.add_episode("The cat came home", "achievement")
    memory.flush()
    assert [episode.id for episode in chat.episodes("release trouble")] == [wanted]


def test_chinese(memory, clock):
    chat = memory.session("lin", "s", timezone="Asia/Shanghai")
    said = ["我们修改了数据库配置。", "部署失败了。", "我要投诉，太失望了！"]
    for text in [*said, "今天天气不错。"]:
        clock.advance(minutes=5)
        chat.add(text)
    memory.flush()
    clock.advance(days=7)
    assert [episode.text for episode in chat.episodes("上周出了什么问题？")] == said


def test_a_failed_tool_is_an_error_with_the_last_change_as_its_cause(memory, chat):
    work(chat, "Ship it", use("setConfig", pool=5), use("get_status"), use("deploy", "pool exhausted", True))
    memory.flush()
    change, failure = chat.episodes("what went wrong?")
    assert (change.text, failure.text) == ('setConfig({"pool": 5})', "deploy failed: pool exhausted")
    assert (failure.causes, failure.participants) == ((change.id,), ("assistant", "deploy"))


@pytest.mark.parametrize(
    "text",
    [
        "Did the deployment fail?",
        "If the deployment failed, I would cry.",
        "The backup has not failed once.",
        "I love olives.",
        "I haven't decided yet.",
        'Translate this: "My server crashed and I quit."',
    ],
)
def test_what_did_not_happen_is_no_episode(memory, chat, text):
    chat.add(text)
    chat.add("The deployment failed.", "assistant")
    memory.flush()
    assert chat.episodes() == []


def test_a_sentence_is_one_episode_and_grief_blames_nothing(memory, chat):
    chat.add("The build is broken again, I'm so frustrated.")
    chat.add("My grandmother passed away, I am devastated.")
    memory.flush()
    assert [(e.kind, e.valence < 0, e.causes) for e in chat.episodes()] == [
        ("error", True, ()),
        ("interaction", True, ()),
    ]


def test_an_episode_is_dated_when_it_happened(memory, chat, clock):
    chat.add("The backup failed three days ago.")
    memory.flush()
    assert [episode.at for episode in chat.episodes("what went wrong last week?")] == [
        clock.now - timedelta(days=3)
    ]


def test_a_withdrawn_episode_is_gone(memory, chat):
    chat.add("I quit my job.")
    memory.flush()
    assert len(chat.episodes()) == 1
    chat.add("Just kidding.")
    memory.flush()
    assert chat.episodes() == []


def test_participants_and_secrets(memory, chat):
    chat.add("I signed the lease with Priit.", name="Ana")
    chat.add("The login failed although my password is plum-Otter-71.")
    chat.add_episode("Reset done, the password is fig-Heron-22")
    memory.flush()
    assert ("Ana", "Priit") in [episode.participants for episode in chat.episodes()]
    assert len(chat.episodes()) == 3
    assert "Otter" not in str(chat.episodes())
    assert "Heron" not in str(chat.episodes())


def test_the_app_records_its_own(chat, clock):
    cause = chat.add_episode("Moved billing to the new queue", "decision", at=clock.now - timedelta(days=30))
    chat.add_episode("Invoices were sent twice", "error", causes=cause, participants=["Ines"], valence=-1)
    assert [e.causes for e in chat.episodes("what went wrong today?")] == [(), (cause,)]
    assert "Invoices were sent twice" in chat.context("Any news on the invoices?").text
    assert chat.context("Any news on the weather?").text == ""
    assert chat.facts() == []


def test_domains_users_clear_and_erasure(memory, path):
    health = memory.session("ana", "s", domain="health")
    first = health.add("The zebrafish treatment failed.")
    health.add("The second treatment failed.")
    memory.flush()
    assert (
        memory.session("ana", "t").episodes() == memory.session("bo", "s", domain="health").episodes() == []
    )
    memory.erase("ana", ids=first)
    assert b"zebrafish" not in raw_bytes(path)
    assert len(health.episodes()) == 1
    health.clear()
    assert health.episodes() == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda chat: chat.add_episode(" "), "text must"),
        (lambda chat: chat.add_episode("x", "mishap"), "kind must"),
        (lambda chat: chat.add_episode("x", valence=2), "valence must"),
        (lambda chat: chat.add_episode("x", causes="nope"), "no episode"),
        (lambda chat: chat.episodes(None), "query must"),
        (lambda chat: chat.episodes(valence=-1), "pair of bounds"),
        (lambda chat: chat.procedures(k=-1), "k must"),
        (lambda chat: chat.pin("nope"), "no such memory"),
    ],
)
def test_bad_input_is_named(chat, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(chat)


def test_an_idiom_is_no_failure(memory, chat):
    for text in "I crashed on the sofa.", "We broke even.", "失败是成功之母。", "I broke my own record.":
        chat.add(text)
    memory.flush()
    assert [episode.kind for episode in chat.episodes()] == ["achievement"]


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ([CHANGE, FAILURE], "What problems did we have today?"),
        (["我把网关升级到了新版本。", "上线之后服务挂了。"], "今天哪里出错了？"),
    ],
)
def test_other_ways_to_ask_what_went_wrong(memory, chat, said, asked):
    chat.add_many({"text": text} for text in said)
    memory.flush()
    assert [episode.text for episode in chat.episodes(asked)] == said
