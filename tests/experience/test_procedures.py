import pytest

from experience.scenes import use, work
from memkit_core import Message

TASK = "Refund the order for my kettle"


def refund(chat, task=TASK):
    work(chat, task, use("find_order", item="kettle"), use("refund", order="A-7731"))


def test_a_similar_task_is_offered_what_worked_and_warned_of_what_did_not(memory, chat):
    refund(chat)
    refund(chat, "Please refund my order of socks")
    work(
        chat,
        "Refund my lamp order",
        use("cancel_order", "already shipped", True, order="B-1"),
        answer="Sorry.",
    )
    work(chat, "What is the weather in Ghent?", use("weather", city="Ghent"))
    memory.flush()
    later = memory.session("ana", "friday")
    good, bad = later.procedures("I want a refund for an order")
    assert [str(step) for step in good.steps] == ["find_order(item)", "refund(order)"]
    assert (good.successes, good.failures, bad.successes, bad.failures) == (2, 0, 0, 1)
    text = later.context("Refund my toaster order").text
    assert "Worked 2 of 2 times: find_order(item) → refund(order)" in text
    assert 'cancel_order failed 1×: "already shipped"' in text
    assert "weather(city)" not in text
    assert "Tools used" not in later.context("Recommend a novel").text


def test_a_detour_is_a_pitfall_and_no_step(memory, chat):
    work(
        chat,
        TASK,
        use("refund", "Error: order id needed"),
        use("find_order", item="x"),
        use("refund", order="1"),
    )
    memory.flush()
    (found,) = chat.procedures()
    assert [step.tool for step in found.steps] == ["find_order", "refund"]
    assert [(p.step.tool, p.step.error, p.times) for p in found.pitfalls] == [
        ("refund", "Error: order id needed", 1)
    ]


def test_a_run_is_learned_however_its_turns_are_batched(opened):
    for message in [Message(TASK), *use("find_order"), *use("refund"), Message("Done.", "assistant")]:
        memory = opened()
        assert memory.session("ana", "s").procedures() == []
        memory.session("ana", "s").add_many([message])
        memory.flush()
    assert [p.successes for p in memory.session("ana", "s").procedures()] == [1]


def test_the_user_can_reject_a_run_and_an_abandoned_one_counts(memory, chat):
    refund(chat)
    memory.flush()
    chat.add("That didn't work.")
    chat.add_many([Message("Export my data"), *use("export", "disk full", True), Message("Hello?")])
    memory.flush()
    assert [(p.successes, p.failures) for p in chat.procedures()] == [(0, 1), (0, 1)]


def test_arguments_reach_nobody_else(memory, chat):
    refund(chat)
    refund(memory.shared("team"))
    refund(memory.session("bo", "s", domain="shop"))
    memory.flush()
    assert "A-7731" not in str(chat.procedures())
    assert memory.session("bo", "s", shared="team").procedures() == []
    assert memory.session("cy", "s").context(TASK).text == ""


def test_it_goes_with_its_turns(memory, chat):
    refund(chat)
    memory.flush()
    memory.erase("ana", containing="A-7731")
    assert chat.procedures() == []


def test_a_langchain_agent_learns_from_its_runs(memory):
    agents = pytest.importorskip("langchain.agents")
    from langchain_core.tools import StructuredTool, ToolException

    from langchain_adapter.scripted import ScriptedModel, calling
    from langchain_memkit import MemkitMiddleware

    def track_order(order: str) -> str:
        """Tracks an order."""
        if order == "0":
            raise ToolException("no such order")
        return "It has left."

    model = ScriptedModel(
        replies=[calling("track_order", "a", order="0"), calling("track_order", "b", order="7")]
    )
    tool = StructuredTool.from_function(track_order, handle_tool_error=True)
    agent = agents.create_agent(model, [tool], middleware=[MemkitMiddleware(store=memory, user_id="ana")])
    for thread, question in ("one", "Track my parcel of books"), ("two", "Track my parcel of tea"):
        agent.invoke({"messages": [("user", question)]}, {"configurable": {"thread_id": thread}})
        memory.flush()
    assert 'Worked 1 of 1 times: track_order(order). track_order failed 1×: "no such order"' in model.seen


async def test_a_llamaindex_agent_learns_from_its_runs(memory):
    workflow = pytest.importorskip("llama_index.core.agent.workflow")
    from llamaindex_adapter.scripted import ScriptedLLM, call, run, track_order
    from llamaindex_memkit import MemkitMemory

    llm = ScriptedLLM(
        call("track_order", "a", order="0"), call("track_order", "b", order="7"), "Done.", "Done."
    )
    agent = workflow.FunctionAgent(llm=llm, tools=[track_order])
    for session, question in ("one", "Track my parcel of books"), ("two", "Track my parcel of tea"):
        await run(
            agent,
            question,
            memory=MemkitMemory.from_defaults(store=memory, user_id="ana", session_id=session),
        )
        await memory.aflush()
    seen = "\n".join(message.content or "" for message in llm.prompts[-1])
    assert 'Worked 1 of 1 times: track_order(order). track_order failed 1×: "no such order"' in seen


@pytest.mark.parametrize(
    ("task", "similar", "others"),
    [
        (
            "Book a flight to Lisbon for Friday",
            "Book me a flight to Oslo",
            ["Book a table for Friday", "Recommend a book", "What is the weather in Lisbon?"],
        ),
        ("帮我订一张去上海的机票", "帮我订一张去北京的机票", ["帮我订一张餐桌", "上海天气怎么样"]),
    ],
)
def test_a_shared_name_day_or_errand_verb_makes_no_similar_task(memory, chat, task, similar, others):
    work(chat, task, use("search_flights"), use("book_flight"))
    memory.flush()
    later = memory.session("ana", "later")
    assert "Worked 1 of 1" in later.context(similar).text
    for other in others:
        assert max((p.score for p in later.procedures(other)), default=0) < 0.2
        assert "Tools used" not in later.context(other).text
