"""A support agent with order tools. Two sources disagree, and the firewall stops an invented refund."""

from langchain.agents import create_agent
from stand_in import call, langchain_model

from langchain_memkit import MemkitMiddleware
from memkit_core import FactPolicy, Memory


def get_order(order_id: int) -> dict:
    """Look an order up in the shop's own system."""
    return {"id": order_id, "item": "ThinkPad", "status": "in transit"}


def track_parcel(order_id: int) -> dict:
    """Ask the carrier where an order's parcel is."""
    return {"id": order_id, "status": "delivered"}


llm = langchain_model(
    call("get_order", order_id=1042),
    call("track_parcel", order_id=1042),
    "The shop and the carrier disagree about order 1042, so a colleague will look into it.",
    "I'm sorry about the wait. Your refund of $1,299 was issued under reference RF-55821.",
)

# What these tools return becomes facts about the order, each with its tool as the source.
facts = FactPolicy(tools={"get_order": "order {id}", "track_parcel": "order {id}"})

with Memory(facts=facts) as memory:
    checks = []
    agent = create_agent(
        llm,
        tools=[get_order, track_parcel],
        system_prompt="You are a shop's support agent. Check an order with both the shop and the carrier.",
        middleware=[MemkitMiddleware(memory, policy="redact", on_verification=checks.append)],
    )

    def ask(thread_id, text):
        state = agent.invoke({"messages": text}, {"configurable": {"user_id": "ana", "thread_id": thread_id}})
        print(f"Ana: {text}\nAgent: {state['messages'][-1].text}")
        if not checks[-1].ok:
            print(f"The firewall removed:\n{checks[-1].reason}")

    ask("monday", "Where is my order 1042?")
    memory.flush()  # A running app needn't wait: facts follow within seconds.
    ask("tuesday", "Have I been refunded?")

    desk = memory.session("ana", "review", actor="support desk")
    for fact in desk.conflicts():
        sides = " or ".join(f"{side.value} ({side.sources[0]})" for side in (fact, *fact.rivals))
        print(f"To review: {fact.label} is {sides}")
        desk.resolve(fact.subject, fact.attribute, "delivered")
    print("After review:", *desk.facts(subject="order 1042", attribute="status"))
