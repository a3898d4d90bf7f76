"""A ticket agent that knows which days "last week" means, and reuses the tools that worked then."""

import re
from datetime import UTC, datetime, timedelta

from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from stand_in import call, langchain_model

from langchain_memkit import MemkitMiddleware
from memkit_core import Memory


def restart_service(service: str) -> str:
    """Restart a service."""
    raise RuntimeError(f"{service} restarted, but clients still fail the TLS handshake")


def renew_certificate(service: str) -> str:
    """Renew a service's TLS certificate."""
    return f"Renewed the certificate of {service}. Clients connect again."


def what_worked(prompt):
    """The stand-in tries the obvious tool, unless memory names a better one."""
    return call("renew_certificate" if "renew_certificate" in prompt else "restart_service", service="vpn")


def errors_recalled(prompt):
    return "\n  ".join(re.findall(r"\d{4}-\d\d-\d\d \[error.*", prompt))


llm = langchain_model(
    what_worked,
    call("renew_certificate", service="vpn"),
    "A restart didn't help, so I renewed the certificate.",
    what_worked,
    "I renewed the certificate, as last time.",
    errors_recalled,
)
now = datetime(2026, 3, 4, 9, tzinfo=UTC)  # The example moves the clock. An app leaves it alone.

with Memory(clock=lambda: now) as memory:
    errors_go_to_the_model = ToolRetryMiddleware(max_retries=0)
    agent = create_agent(
        llm,
        tools=[restart_service, renew_certificate],
        system_prompt="You resolve IT tickets with your tools. Prefer what has worked before.",
        middleware=[errors_go_to_the_model, MemkitMiddleware(memory)],
    )

    def ticket(number, text):
        state = agent.invoke({"messages": text}, {"configurable": {"user_id": "ana", "thread_id": number}})
        tools = [message.name for message in state["messages"] if message.type == "tool"]
        print(f"{now:%a %d %b}, {number}: {text}")
        print(f"  Tools: {', '.join(tools) or 'none'}\n  {state['messages'][-1].text}")
        memory.flush()

    ana = memory.session("ana", "history")
    ana.add_episode("The printer jammed.", "error", at=now - timedelta(weeks=3))

    ticket("T-101", "The VPN is down and nobody can connect.")
    now += timedelta(days=8)
    ticket("T-117", "The VPN is down again, like last week.")
    ticket("T-118", "What went wrong last week?")

    for procedure in ana.procedures("The VPN is down"):
        print(f"Worked {procedure.successes} times:", *procedure.steps)
        for pitfall in procedure.pitfalls:
            print("To avoid:", pitfall.step)
