import pytest
from langchain.agents import create_agent
from langchain_core.utils.function_calling import convert_to_openai_tool

from langchain_adapter.scripted import calling, texts
from langchain_memkit import MemkitMiddleware, memory_tools


@pytest.fixture
def run(memory, llm):
    agent = create_agent(llm, middleware=[MemkitMiddleware(memory, tools=True)])

    async def run(user, text, call):
        llm.replies = [call]
        await agent.ainvoke(
            {"messages": text}, {"configurable": {"thread_id": text}}, context={"user_id": user}
        )
        return llm.prompts[-1][-1].content

    return run


def test_no_tool_lets_the_model_choose_the_user(memory):
    schemas = [convert_to_openai_tool(tool)["function"] for tool in memory_tools(memory)]
    assert [schema["name"] for schema in schemas] == ["search_memory", "remember_fact", "correct_fact"]
    arguments = {name for schema in schemas for name in schema["parameters"]["properties"]}
    assert arguments == {"query", "attribute", "value", "subject", "old_value", "changed"}


async def test_an_agent_remembers_and_corrects_for_the_runs_user(run, memory, chat):
    await run("ana", "Locker: 4471", calling("remember_fact", attribute="locker", value="4471", user_id="bo"))
    assert [(fact.attribute, fact.value) for fact in chat.facts()] == [("locker", "4471")]
    await run("ana", "Sorry, 4417", calling("correct_fact", attribute="locker", value="4417"))
    assert [fact.value for fact in chat.facts()] == ["4417"]
    assert memory.users() == ["ana"]


async def test_search_results_reach_the_model_and_are_not_stored(run, memory, chat):
    chat.add("My locker is number 4471.")
    assert "4471" in await run("ana", "Look it up", calling("search_memory", query="locker"))
    assert "4471" not in await run("bo", "Look it up", calling("search_memory", query="locker"))
    stored = memory.session("ana", "Look it up").messages()
    assert [message.role for message in stored] == ["user", "assistant", "tool", "assistant"]
    assert "4471" not in repr([texts(stored), stored[2].native])


def test_tools_alone_need_a_user(memory, chat):
    chat.add("My locker is number 4471.")
    assert "4471" in memory_tools(memory, user_id="ana")[0].invoke("locker")
    with pytest.raises(ValueError, match="user_id is missing"):
        memory_tools(memory)[0].invoke("locker")
