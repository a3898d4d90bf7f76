"""The mocks refuse what the providers refuse, and accept what the stock clients send."""

from itertools import pairwise

import pytest

from providers import rules
from providers.clients import MODELS, langchain_model, llamaindex_model
from providers.server import Provider, Reply, grew, said, thoughts


def user(*content):
    return {
        "role": "user",
        "content": [{"type": "text", "text": b} if isinstance(b, str) else b for b in content],
    }


def ai(*content):
    return user(*content) | {"role": "assistant"}


def chat(*messages, **fields):
    return {"messages": list(messages), **fields}


def think(*messages, kind=True):
    return thoughts(chat(*messages), Reply(think=kind))


def contents(*turns):
    return {"contents": [{"role": role, "parts": parts} for role, *parts in turns]}


HI, OK, SYSTEM = user("Hi"), ai("Ok"), {"role": "system", "content": "Be brief."}
CACHED = {"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}
USE, RESULT = {"type": "tool_use", "id": "a"}, {"type": "tool_result", "tool_use_id": "a"}
MANUAL = {"type": "enabled", "budget_tokens": 1024}
FIRST = ai(*think(HI), "Ok")
SECOND = ai(*think(HI, FIRST, HI), "Ok")
THIRD = ai(*think(HI, FIRST, HI, SECOND, HI), "Ok")
CALL = {"id": "a", "function": {"name": "f", "arguments": "{}"}}
CALLING, ANSWER = (
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "a", "content": ""},
)
ASK, CALLS = ("user", {"text": "Hi"}), ("model", {"functionCall": {"name": "f"}})
RESPONDS = ("user", {"functionResponse": {"name": "f"}})

BAD = [
    (rules.anthropic, chat(OK, HI), "first message"),
    (rules.anthropic, chat(HI, OK), "prefill"),
    (rules.anthropic, chat(HI, OK, SYSTEM, HI), "system message"),
    (rules.anthropic, chat(HI, ai(), HI), "must have content"),
    (rules.anthropic, chat(user(" \n")), "blank"),
    (rules.anthropic, chat(HI, tool_choice={"type": "any"}), "forced"),
    (rules.anthropic, chat(user(RESULT)), "has no call"),
    (rules.anthropic, chat(HI, ai(USE), HI), "one result"),
    (rules.anthropic, chat(HI, ai(USE), user("Hi", RESULT)), "come first"),
    (rules.anthropic, chat(user(USE)), "only the assistant"),
    (rules.anthropic, chat(HI, *[ai(USE), user(RESULT)] * 2), "unique"),
    (rules.anthropic, chat(HI, ai(USE | {"id": "a.b"}), HI), "pattern"),
    (rules.anthropic, chat(user(*[CACHED] * 4), system=[CACHED]), "at most 4"),
    (rules.anthropic, chat(HI, ai(CACHED | think(HI)[0]), HI), "cannot have cache_control"),
    (rules.anthropic, chat(HI, ai(think(HI)[0] | {"signature": ""}), HI), "invalid signature"),
    (rules.anthropic, chat(HI, ai(think(HI)[0] | {"thinking": "Hm"}), HI), "modified"),
    (rules.anthropic, chat(HI, ai(think(HI, kind="redacted")[0], "Ok"), HI), "modified"),
    (rules.anthropic, chat(user("Ho"), FIRST, HI), "prefix"),
    (rules.anthropic, chat(HI, SECOND, HI), "prefix"),
    (rules.anthropic, chat(HI, FIRST, HI, system="New"), "prefix"),
    (rules.anthropic, chat(HI, FIRST, HI, tools=[{"name": "f"}]), "prefix"),
    (rules.anthropic, chat(HI, FIRST, HI, OK, HI, THIRD, HI), "gap"),
    (rules.anthropic, chat(HI, FIRST, HI, ai(*think(HI, OK, HI)), HI), "gap"),
    (rules.anthropic, chat(HI, ai(USE), user(RESULT), thinking=MANUAL), "start with thinking"),
    (rules.anthropic, chat(HI, thinking=MANUAL, model=MODELS["anthropic"]), "manual"),
    (rules.bedrock, chat(OK, HI), "first message"),
    (rules.bedrock, chat(HI, HI), "alternate"),
    (rules.bedrock, chat(user({"text": " "})), "blank"),
    (rules.bedrock, chat(user(*[{"cachePoint": {}}] * 5)), "at most 4"),
    (rules.bedrock, chat(user({"reasoningContent": {}})), "cannot hold reasoning"),
    (rules.bedrock, chat(HI, ai({"reasoningContent": {"reasoningText": {"text": ""}}}), HI), "signature"),
    (rules.bedrock, chat(HI, ai({"toolUse": {"toolUseId": "a"}}), HI), "toolConfig"),
    (rules.bedrock, chat(HI, ai({"toolUse": {"toolUseId": "a"}}), HI, toolConfig={}), "one result"),
    (rules.bedrock, chat(HI, ai({"toolUse": {"toolUseId": "a b"}}), HI, toolConfig={}), "pattern"),
    (rules.openai, chat(HI | {"name": "Ana Lee"}), "pattern"),
    (rules.openai, chat(HI, OK | {"tool_calls": []}), "empty"),
    (rules.openai, chat(HI, OK | {"content": None}), "null"),
    (rules.openai, chat(HI, FIRST, HI), "unknown part"),
    (rules.openai, chat(HI, ANSWER), "has no call"),
    (rules.openai, chat(HI, CALLING, HI, ANSWER), "one result"),
    (rules.openai, chat(HI, CALLING | {"tool_calls": [CALL | {"id": "a" * 41}]}), "too long"),
    (rules.gemini, contents(ASK, CALLS), "end with a user"),
    (rules.gemini, contents(("user", {"text": ""})), "must not be empty"),
    (rules.gemini, contents(CALLS, RESPONDS), "must follow"),
    (rules.gemini, contents(ASK, RESPONDS), "has no call"),
    (rules.gemini, contents(ASK, (*CALLS, CALLS[1]), RESPONDS), "one result"),
    (rules.gemini, contents(ASK, CALLS, ("user", {"functionResponse": {"name": ""}})), "name is empty"),
    (rules.gemini, contents(ASK, CALLS, RESPONDS), "thought signature"),
]
GOOD = [
    (rules.anthropic, chat(user(CACHED), FIRST, {"role": "user", "content": "Hi"}, SECOND, HI, HI, SYSTEM)),
    (rules.anthropic, chat(HI, OK, HI, SECOND, HI, OK, HI)),
    (rules.anthropic, chat(HI, ai(*think(HI, kind="redacted"), "Ok"), HI)),
    (rules.anthropic, chat(HI, ai(USE), user(RESULT, "Hi"))),
    (rules.anthropic, chat(HI, OK, HI, ai(*think(HI), USE), user(RESULT), thinking=MANUAL)),
    (rules.gemini, contents(ASK, CALLS, RESPONDS, ("model", {"text": "Ok"}), ASK)),
]


@pytest.mark.parametrize(("check", "body", "message"), BAD)
def test_a_bad_request_is_refused(check, body, message):
    with pytest.raises(rules.Refused, match=message):
        check(body)


@pytest.mark.parametrize(("check", "body"), GOOD)
def test_what_the_providers_allow_is_accepted(check, body):
    check(body)


def test_a_request_grows_only_at_its_end():
    assert grew(chat(user(CACHED)), chat({"role": "user", "content": "Hi"}, OK, HI))
    assert not grew(chat(HI), chat(HI, OK, HI, system="New"))
    assert not grew(chat(HI), chat(HI, OK, HI, tools=[{"name": "f"}]))
    assert not grew(chat(HI, FIRST, HI), chat(HI, OK, HI, OK, HI))


def weather(city: str) -> str:
    """Tell the weather in a city."""
    return f"Rain in {city}."


async def with_langchain(name, url, questions, streaming):
    from langchain.agents import create_agent
    from langgraph.checkpoint.memory import InMemorySaver

    model = langchain_model(name, url, **{"streaming": True} if streaming else {})
    agent = create_agent(model, [weather], system_prompt="Be brief.", checkpointer=InMemorySaver())
    for question in questions:
        await agent.ainvoke({"messages": question}, {"configurable": {"thread_id": "1"}})


async def with_llamaindex(name, url, questions, streaming):
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.core.memory import Memory

    model, memory = llamaindex_model(name, url), Memory.from_defaults()
    agent = FunctionAgent(llm=model, tools=[weather], system_prompt="Be brief.", streaming=streaming)
    for question in questions:
        await agent.run(question, memory=memory)


@pytest.mark.parametrize("talk", [with_langchain, with_llamaindex])
@pytest.mark.parametrize(
    ("name", "streaming"), [*((name, False) for name in MODELS), ("anthropic", True), ("openai", True)]
)
async def test_a_stock_client_holds_a_conversation(talk, name, streaming):
    with Provider() as provider:
        provider.replies = [
            Reply("Hello."),
            Reply("Looking.", [("weather", {"city": "Oslo"})]),
            Reply("Wet."),
        ]
        await talk(name, provider.url, ["Hi.", "Oslo?", "Thanks."], streaming)
    last = provider.requests[-1]
    assert not provider.refusals
    assert bool(last.get("stream")) == streaming
    assert all(grew(*pair) for pair in pairwise(provider.requests))
    assert str(last).lower().count("signature'") == (0 if name == "openai" else 3)
    assert [f"{role}: {text}" for role, text in said(last)] == [
        *("system: Be brief.", "user: Hi.", "assistant: Hello.", "user: Oslo?", "assistant: Looking."),
        *('assistant: weather({"city": "Oslo"})', "tool: Rain in Oslo.", "assistant: Wet.", "user: Thanks."),
    ]


@pytest.mark.parametrize("name", MODELS)
def test_a_request_beyond_the_window_is_refused(name):
    with Provider(window=3) as provider:
        model = langchain_model(name, provider.url)
        model.invoke("one two three")
        with pytest.raises(Exception, match="too long"):
            model.invoke("one two three four")
    assert len(provider.requests) == len(provider.refusals) == 1
