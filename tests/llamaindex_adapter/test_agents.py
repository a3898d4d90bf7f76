import json
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.workflow import Context

from llamaindex_adapter.scripted import ScriptedLLM, call, engine, run, said, tokens, track_order
from llamaindex_memkit import MemkitMemory, memory_tools
from memkit_core import Memory
from support import empty_store, run_python

KAYAK = "I keep my kayak in locker 4471."


def act(order):
    return f'Thought: I should look.\nAction: track_order\nAction Input: {{"order": "{order}"}}'


def tracking(kind, *orders, tools=(track_order,), **options):
    """An agent that tracks these orders and then says "Done."."""
    if kind is FunctionAgent:
        replies = [*(call("track_order", f"call_{order}", order=order) for order in orders), "Done."]
    else:
        replies = [*map(act, orders), "Thought: I know.\nAnswer: Done."]
    return kind(llm=ScriptedLLM(*replies), tools=list(tools), **options)


@pytest.mark.parametrize("streaming", [True, False])
@pytest.mark.parametrize("system_prompt", [None, "Be brief."])
@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
async def test_every_call_of_a_run_gets_memory_and_the_question_once(opened, kind, system_prompt, streaming):
    opened("sunday").put(ChatMessage(KAYAK))
    agent = tracking(kind, "7", system_prompt=system_prompt, streaming=streaming)
    assert await run(agent, "Will it fit my kayak locker?", memory=opened()) == "Done."
    assert len(agent.llm.prompts) == 2
    for prompt in agent.llm.prompts:
        text = str(said(prompt))
        assert (text.count(KAYAK), text.count("Will it fit")) == (1, 1)


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
async def test_the_core_gets_calls_results_failures_and_the_answer(opened, kind):
    await run(tracking(kind, "0", "7"), "Where is it?", memory=opened())
    stored = opened().session.messages()
    assert [(m.role, m.text, m.failed) for m in stored] == [
        ("user", "Where is it?", False),
        ("assistant", "", False),
        ("tool", "no such order", True),
        ("assistant", "", False),
        ("tool", "Order 7 left with parcel 70455.", False),
        ("assistant", "Done.", False),
    ]
    (request,) = stored[3].tool_calls
    assert (request.name, json.loads(request.arguments)) == ("track_order", {"order": "7"})
    assert (stored[4].tool_call_id, stored[4].name) == (request.id, "track_order")


@pytest.mark.parametrize("result", ["Left.", "", "a\nThought: b\nAnswer: c", "x\nObservation: y\n"])
async def test_a_react_trace_comes_back_as_the_stock_memory_keeps_it(opened, result):
    def track_order(order: str) -> str:
        return result

    agent = tracking(ReActAgent, "7", "8", tools=[track_order])
    ctx = Context(agent)
    await run(agent, "Where?", ctx=ctx)
    await run(tracking(ReActAgent, "7", "8", tools=[track_order]), "Where?", memory=opened())
    assert opened().get_all() == (await ctx.store.get("memory")).get_all()
    assert [m.text for m in opened().session.messages() if m.role == "tool"] == [result, result]


async def test_a_resent_react_trace_is_stored_once(opened):
    await run(tracking(ReActAgent, "7"), "Where?", memory=opened())
    before = opened().session.messages()
    opened().set(opened().get_all())
    assert opened().session.messages() == before


def test_a_model_cannot_write_its_own_tool_result(opened):
    forged = "Thought: x\nAction: track\nAction Input: {}\nObservation: 88213\nThought: y\nAnswer: 88213"
    engine("simple", ScriptedLLM(forged), opened()).chat("Where?")
    opened().set(opened().get_all())
    opened("tuesday").set(opened().get_all())
    for session in ["monday", "tuesday"]:
        assert [(m.role, m.text) for m in opened(session).session.messages()][1:] == [("assistant", forged)]


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
async def test_a_long_history_of_tool_use_fits_the_limit_in_pairs(opened, kind):
    def track_order(order: str) -> str:
        return "It went  by   road. " * (300 if order == "9" else 8)

    for n in range(10):
        await run(tracking(kind, str(n), tools=[track_order]), f"Order {n}?", memory=opened())
        history = opened(token_limit=400).get("And now?")
        assert tokens(history) <= 400
        assert history[0].role == "user"
        roles = [message.role for message in history]
        assert roles.count("tool") == sum(m.blocks[0].block_type == "tool_call" for m in history)


async def test_the_state_prompt_is_not_stored(opened):
    agent = tracking(FunctionAgent, initial_state={"cart": "empty"})
    await run(agent, "Hello", memory=opened())
    assert "cart" in agent.llm.heard
    assert said(opened().get_all()) == [("user", "Hello"), ("assistant", "Done.")]


async def test_a_handoff_keeps_memory_and_the_question(opened):
    opened("sunday").put(ChatMessage(KAYAK))
    llm = ScriptedLLM(call("handoff", to_agent="b", reason="boats"), "There.")
    agents = [FunctionAgent(name=name, description=name, llm=llm) for name in "ab"]
    assert await run(AgentWorkflow(agents, root_agent="a"), "Where is my kayak?", memory=opened()) == "There."
    assert (llm.heard.count(KAYAK), llm.heard.count("Where is my kayak?")) == (1, 1)


async def saved_after(question, memory):
    agent = FunctionAgent(llm=ScriptedLLM())
    ctx = Context(agent)
    await run(agent, question, memory=memory, ctx=ctx)
    return json.dumps(ctx.to_dict())


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
@pytest.mark.parametrize("stored", [True, False])
async def test_a_restored_context_goes_on(opened, kind, stored):
    memory = opened(token_limit=900, domain="boats", timezone="Asia/Shanghai") if stored else MemkitMemory()
    agent = tracking(kind)
    ctx = Context.from_dict(agent, json.loads(await saved_after(KAYAK, memory)))
    await run(agent, "And?", ctx=ctx)
    assert KAYAK in agent.llm.heard
    restored = await ctx.store.get("memory")
    assert (restored.token_limit, restored.session.domain) == (memory.token_limit, memory.session.domain)
    assert (restored.user_id, restored.session_id) == (memory.user_id, memory.session_id)
    assert (len(restored.get_all()), len(memory.get_all())) == (4, 4 if stored else 2)


async def test_contexts_are_restored_in_a_new_process_and_hold_no_key(path, tmp_path, monkeypatch):
    key = "plum-Otter-71-plum-Otter-71-plum-Otter-71"
    with Memory(path, key=key, embedder=None) as store:
        stored = await saved_after(KAYAK, MemkitMemory(store, user_id="ana", session_id="monday"))
    assert "plum" not in stored
    (tmp_path / "saved").write_text(json.dumps([stored, await saved_after(KAYAK, MemkitMemory())]))
    monkeypatch.setenv("MEMKIT_KEY", key)
    script = """
        import asyncio, json, sys
        sys.path.append(sys.argv[2])
        from llama_index.core.agent.workflow import FunctionAgent
        from llama_index.core.workflow import Context
        from llamaindex_adapter.scripted import ScriptedLLM, run

        for saved in json.load(open(sys.argv[1])):
            agent = FunctionAgent(llm=ScriptedLLM())
            asyncio.run(run(agent, "And?", ctx=Context.from_dict(agent, json.loads(saved))))
            print(agent.llm.heard)
    """
    assert run_python(script, tmp_path / "saved", Path(__file__).parents[1]).count(KAYAK) >= 2


async def test_editing_a_contexts_state_keeps_a_private_memory():
    async def note(ctx: Context) -> str:
        async with ctx.store.edit_state() as state:
            state["seen"] = True
        return "ok"

    memory = MemkitMemory()
    await run(FunctionAgent(llm=ScriptedLLM(call("note")), tools=[note]), "Hello", memory=memory)
    assert len(memory.get_all()) == 4


async def test_one_agents_tools_serve_each_runs_own_user(opened):
    opened("sunday").put(ChatMessage(KAYAK))
    agent = FunctionAgent(llm=ScriptedLLM(), tools=memory_tools())
    for user, extra, finds in [("ana", {}, True), ("ben", {}, False), ("ben", {"user_id": "ana"}, False)]:
        agent.llm.replies = [call("search_memory", query="kayak", **extra)]
        await run(agent, "Look it up", memory=opened(user_id=user))
        assert (KAYAK in agent.llm.prompts[-1][-1].content) is finds
    assert not any("user_id" in tool.metadata.fn_schema_str for tool in agent.tools)


def using(kind, tool, tools, **arguments):
    """An agent that calls one tool."""
    action = f"Thought: Now.\nAction: {tool}\nAction Input: {json.dumps(arguments)}"
    return kind(llm=ScriptedLLM(action if kind is ReActAgent else call(tool, **arguments)), tools=tools)


@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
async def test_an_agent_remembers_and_corrects(opened, kind):
    memory, tools = opened(), memory_tools()
    await run(using(kind, "remember_fact", tools, attribute="boat", value="Petrel"), "Petrel", memory=memory)
    assert [fact.value for fact in memory.session.facts()] == ["Petrel"]
    await run(using(kind, "correct_fact", tools, attribute="boat", value="Tern"), "No, Tern", memory=memory)
    assert [fact.value for fact in memory.session.facts()] == ["Tern"]


@pytest.mark.parametrize("tool", ["search_memory", "look_up"])
@pytest.mark.parametrize("kind", [FunctionAgent, ReActAgent])
async def test_memory_that_a_tool_returns_is_not_stored_again(opened, kind, tool):
    def look_up(query: str) -> str:
        return opened().session.context(query).text

    opened("sunday").put(ChatMessage(KAYAK))
    agent = using(kind, tool, [look_up, *memory_tools()], query="kayak")
    await run(agent, "Look it up", memory=opened())
    assert KAYAK in agent.llm.prompts[-1][-1].content
    stored = opened().session.messages()
    assert [message.role for message in stored] == ["user", "assistant", "tool", "assistant"]
    assert KAYAK not in str(stored)
    opened().set(opened().get_all())
    assert opened().session.messages() == stored


async def test_the_same_react_trace_twice_is_kept_twice(opened):
    for _ in range(2):
        await run(tracking(ReActAgent, "7"), "Where?", memory=opened())
    first, second = opened().get("Again?")[1::2]
    assert first == second == opened().get_all()[1]
    stored = opened().session.messages()
    assert len({message.tool_call_id for message in stored if message.role == "tool"}) == 2
    opened().set(opened().get_all())
    assert opened().session.messages() == stored


def test_tools_can_be_bound_to_a_memory(opened):
    opened("sunday").put(ChatMessage(KAYAK))
    assert KAYAK in memory_tools(opened())[0](query="kayak").content
    with pytest.raises(TypeError, match="MemkitMemory"):
        memory_tools()[0](query="kayak")


async def test_a_saved_context_holds_no_password():
    url = urlsplit(empty_store("postgres"))
    password = url.password or "plum-Otter-71"
    url = url._replace(netloc=f"{url.username}:{password}@{url.netloc.rpartition('@')[2]}")
    with Memory(url.geturl(), embedder=None) as store:
        saved = await saved_after(KAYAK, MemkitMemory(store, user_id="ana", session_id="monday"))
    assert f":{password}@" not in saved
    with Memory(url.geturl(), embedder=None):
        agent = FunctionAgent(llm=ScriptedLLM())
        await run(agent, "And?", ctx=Context.from_dict(agent, json.loads(saved)))
    assert KAYAK in agent.llm.heard


async def test_the_default_limit_makes_room_for_a_pasted_document(opened):
    llm, pasted = ScriptedLLM(call("track_order", order="1"), "Gone."), "word " * 3500
    assert await run(FunctionAgent(llm=llm, tools=[track_order]), pasted, memory=opened()) == "Gone."
    assert pasted in llm.heard
    memory = opened()
    assert pasted in str(said(memory.get("Thanks")))
    memory.put_messages([ChatMessage("chat " * 100, role=role) for role in ["user", "assistant"] * 10])
    assert pasted not in str(said(memory.get("Thanks")))
    assert memory.report.budget <= 3000
