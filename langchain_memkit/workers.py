"""Whether an agent inside a graph is being spoken to by the user, or given a task by that graph."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import ensure_config
from langgraph.managed.base import ManagedValue

from langchain_memkit.messages import is_summary, role_of, text_of

logger = logging.getLogger("memkit")

#: The keys under which a graph that keeps no messages usually has what the user said.
_USERS_KEY = re.compile("input|question|query|message|user|__start__")

ReadState = Callable[[], Mapping[str, Any]]


class OuterState(ManagedValue[ReadState | None]):
    """Reads the state of the graph whose node runs the agent. It is None for an agent on its own.

    A hook sees only the agent's config. LangGraph works out a managed value in the context of the caller.
    """

    @staticmethod
    def get(scratchpad: Any) -> ReadState | None:
        read = ensure_config().get("configurable", {}).get("__pregel_read")
        return read and partial(read, list(read.args[1]))


def is_task(messages: Sequence[BaseMessage], outer: Mapping[str, Any]) -> bool:
    """Whether any human message among these is not one that the outer graph had from the user."""
    held = [message for value in outer.values() for message in _messages_in(value)]
    if held and getattr(held[-1], "tool_calls", None):
        return True  # The agent is being called as a tool.
    said = {text_of(message) for message in held if role_of(message) == "user"}
    if not said:
        texts = {key: value for key, value in outer.items() if isinstance(value, str)}
        said = {text for key, text in texts.items() if len(texts) == 1 or _USERS_KEY.search(key)}
    asked = {
        text_of(message) for message in messages if role_of(message) == "user" and not is_summary(message)
    }
    if not asked <= said:
        logger.info("a graph gave an agent words that are not the user's, so that run is not stored")
    return not asked <= said


def _messages_in(value: object, depth: int = 2) -> Iterator[BaseMessage]:
    """A state may hold messages in any of the forms that LangChain takes."""
    match value:
        case BaseMessage():
            yield value
        case (("user" | "human"), str(text)) | {"role": "user" | "human", "content": str(text)}:
            yield BaseMessage(text, type="human")
        case list() | tuple() | dict() if depth:
            for item in value.values() if isinstance(value, dict) else value:
                yield from _messages_in(item, depth - 1)
