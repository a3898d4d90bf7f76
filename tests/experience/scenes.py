"""Conversations that several tests need."""

import json
import secrets

from memkit_core import Message, ToolCall

TOPICS = "ferns bread kayaks chess pottery trams bees violins maps tents kites lamps".split()  # noqa: SIM905


def use(tool, result="ok", failed=False, **arguments):
    """A tool's call and its result."""
    call = ToolCall(secrets.token_hex(4), tool, json.dumps(arguments))
    return [
        Message("", "assistant", tool_calls=(call,)),
        Message(result, "tool", tool, tool_call_id=call.id, failed=failed),
    ]


def work(chat, task, *uses, answer="Done."):
    return chat.add_many([Message(task), *(m for pair in uses for m in pair), Message(answer, "assistant")])


def chatter(chat, exchanges):
    """Adds small talk on changing topics, and returns the ids."""
    topics = (TOPICS[n % len(TOPICS)] for n in range(exchanges))
    pairs = ((f"Tell me a little about {t}, please.", f"People have long been fond of {t}.") for t in topics)
    return chat.add_many(m for asked, told in pairs for m in (Message(asked), Message(told, "assistant")))


def recall_often(chat, query):
    for _ in range(3):
        chat.search(query)
