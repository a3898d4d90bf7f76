"""The middleware in forked threads, and in agents that a graph runs."""

from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware
from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from langchain_adapter.scripted import texts
from langchain_memkit import MemkitMiddleware

MONDAY = {"configurable": {"user_id": "ana", "thread_id": "monday"}}
TASK = "Find three hotels in Lisbon. Always answer in JSON."


@pytest.fixture
def build(memory, llm):
    def build(*others, saver=None, **options):
        return create_agent(
            llm, middleware=[MemkitMiddleware(memory, **options), *others], checkpointer=saver
        )

    return build


def at(state):
    return {"configurable": {**getattr(state, "config", state)["configurable"], "user_id": "ana"}}


def medications(memory, chat):
    memory.flush()
    return [fact.value for fact in chat.facts(subject="user", attribute="medication")]


@pytest.mark.parametrize("opening", [[], ["Hello"]])
@pytest.mark.parametrize("how", ["new input", "update_state"])
def test_the_abandoned_branch_of_a_fork_is_withdrawn_until_it_is_taken_up_again(
    build, memory, chat, llm, opening, how
):
    agent = build(saver=InMemorySaver())
    for text in *opening, "I take warfarin", "Thanks":
        agent.invoke({"messages": text}, MONDAY)
    assert medications(memory, chat) == ["warfarin"]
    end, *_ = states = list(agent.get_state_history(MONDAY))
    if how == "new input":
        before = [s for s in states if len(s.values["messages"]) == 2 * len(opening)]
        agent.invoke({"messages": "I take aspirin"}, at(before[0]))
    else:
        asked = next(s for s in states if texts(s.values["messages"][-1:]) == ["I take warfarin"])
        edit = HumanMessage("I take aspirin", id=asked.values["messages"][-1].id)
        agent.invoke(None, at(agent.update_state(at(asked), {"messages": [edit]})))
    agent.invoke({"messages": "Do I take warfarin?"}, MONDAY)
    assert "I take warfarin" not in llm.seen.removesuffix("Do I take warfarin?")
    assert texts(chat.messages())[::2] == [*opening, "I take aspirin", "Do I take warfarin?"]
    assert medications(memory, chat) == ["aspirin"]
    if opening:
        agent.invoke({"messages": "Bye"}, at(end))
        assert medications(memory, chat) == ["warfarin"]


def test_a_thread_that_was_emptied_or_lost_takes_nothing_back(build, memory, chat):
    agent = build(saver=InMemorySaver())
    said = agent.invoke({"messages": "I take warfarin"}, MONDAY)["messages"]
    emptied = agent.update_state(MONDAY, {"messages": [RemoveMessage(id=m.id) for m in said]})
    agent.invoke({"messages": "Hello"}, at(emptied))
    build(saver=InMemorySaver()).invoke({"messages": "Hello again"}, MONDAY)
    assert medications(memory, chat) == ["warfarin"]


def graph(node, state=MessagesState, saver=None):
    return StateGraph(state).add_node("node", node).add_edge(START, "node").compile(saver)


@pytest.mark.parametrize("saver", [None, InMemorySaver])
@pytest.mark.parametrize(
    "prompt",
    [lambda said: [TASK], lambda said: [*said, TASK], lambda said: [TASK, *said]],
    ids=["alone", "after", "before"],
)
async def test_a_graphs_prompt_to_a_worker_is_not_the_users(build, memory, chat, llm, saver, prompt):
    memory.session("ana", "sunday").remember("user", "allergy", "cashews")
    worker = build()

    async def node(state):
        return {"messages": (await worker.ainvoke({"messages": prompt(state["messages"])}))["messages"][-1:]}

    await graph(node, saver=saver and saver()).ainvoke({"messages": "Plan my trip"}, MONDAY)
    assert "cashews" in llm.seen
    assert chat.messages() == []


@pytest.mark.parametrize("how", ["subgraph", "state", "text"])
def test_the_users_own_words_are_stored_when_a_graph_passes_them_on(build, chat, how):
    agent = build(PIIMiddleware("email"))
    nodes = {
        "subgraph": agent,
        "state": lambda state: agent.invoke(state),
        "text": lambda state: agent.invoke({"messages": state["messages"][-1].content}),
    }
    outer = graph(nodes[how], saver=InMemorySaver())
    for text in "I am ana@example.com", "Thanks":
        outer.invoke({"messages": text}, MONDAY)
    assert texts(chat.messages()) == ["I am [REDACTED_EMAIL]", "Noted.", "Thanks", "Noted."]


@pytest.mark.parametrize(
    ("key", "worker", "stored"),
    [("question", None, 2), ("task", None, 0), ("task", False, 2), ("question", True, 0)],
)
def test_a_graph_that_keeps_no_messages(build, chat, key, worker, stored):
    class State(TypedDict):
        question: str
        task: str

    agent = build(worker=worker)
    graph(lambda state: agent.invoke({"messages": state[key]}) and {}, State).invoke(
        {"question": "Hi", "task": TASK}, MONDAY
    )
    assert len(chat.messages()) == stored
