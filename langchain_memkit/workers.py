"""Which of an agent's human messages are the user's, when a graph runs the agent and may write them too."""

import dataclasses
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import ensure_config
from langgraph.managed.base import ManagedValue
from pydantic import BaseModel

from langchain_memkit.messages import is_summary, role_of, text_of

logger = logging.getLogger("memkit")

#: The keys under which a graph usually keeps what the user said.
_USERS_KEY = re.compile("input|question|query|message|user|__start__", re.IGNORECASE)
#: LangGraph has a channel of this name for each node.
_TO_NODE = "branch:to:"
_DEEPEST = 3


class Outer(NamedTuple):
    """The graph whose node runs the agent."""

    state: Mapping[str, Any]
    nodes: set[str]
    #: What the user answered to that node's interrupts.
    resumed: list[Any]


class OuterGraph(ManagedValue[Callable[[], Outer] | None]):
    """Reads the outer graph. It is None for an agent on its own.

    A hook sees only the agent's config. LangGraph works out a managed value in the context of the caller.
    """

    @staticmethod
    def get(scratchpad: Any) -> Callable[[], Outer] | None:
        config = ensure_config().get("configurable", {})
        return partial(_outer, config) if config.get("__pregel_read") else None


def users_words(messages: Sequence[BaseMessage], outer: Outer) -> dict[str | None, str]:
    """For each human message that the graph wrote, by id: the user's words that it quotes, or "".

    A message that is in doubt counts as the user's, because words that are not stored are lost.
    """
    spoken = [message for message in messages if not is_summary(message) and role_of(message) != "system"]
    heard, latest = _heard(outer)
    written: dict[str | None, str] = {}
    for message, after in zip(spoken, [*spoken[1:], None], strict=True):
        if role_of(message) != "user":
            continue
        text = text_of(message).strip()
        if message.name in outer.nodes or (after is None and _is_from_a_tool(message, outer)):
            written[message.id] = ""
        # An earlier message that has its answer is history, which the node may have loaded from anywhere.
        elif (
            (after is None or role_of(after) == "user") and heard and not any(text in each for each in heard)
        ):
            written[message.id] = max((words for words in latest if words in text), key=len, default="")
    if written:
        logger.info("a graph wrote some of an agent's human messages; only the user's own words are stored")
    return written


def _outer(config: Mapping[str, Any]) -> Outer:
    read = config["__pregel_read"]
    channels = list(read.args[1])
    nodes = {name.removeprefix(_TO_NODE) for name in channels if name.startswith(_TO_NODE)}
    return Outer(read(channels), nodes - {"user", "human"}, config["__pregel_scratchpad"].resume)


def _heard(outer: Outer) -> tuple[list[str], list[str]]:
    """All that the graph may have had from the user, and of that what may be the latest."""
    under_users_keys = [value for key, value in outer.state.items() if _USERS_KEY.search(key) and value]
    texts = [
        each.strip()
        for each in _contents([*(under_users_keys or outer.state.values()), outer.resumed])
        if isinstance(each, str)
    ]
    said = [
        text_of(m).strip() for m in _messages(outer) if role_of(m) == "user" and m.name not in outer.nodes
    ]
    return texts + said, texts + said[-1:]


def _is_from_a_tool(question: BaseMessage, outer: Outer) -> bool:
    held = _messages(outer)
    return bool(held and getattr(held[-1], "tool_calls", None)) and all(m.id != question.id for m in held)


def _messages(outer: Outer) -> list[BaseMessage]:
    return [each for each in _contents(list(outer.state.values())) if isinstance(each, BaseMessage)]


def _contents(value: object, depth: int = _DEEPEST + 1) -> Iterator[BaseMessage | str]:
    """The texts in a value, and its messages in any of the forms that LangChain takes."""
    match value:
        case BaseMessage() | str():
            yield value
        case (("user" | "human"), str(text)) | {"role": "user" | "human", "content": str(text)}:
            yield HumanMessage(text)
        case {"role": "assistant" | "ai" | "system" | "tool", "content": _}:
            pass
        case list() | tuple() | dict() if depth:
            for item in value.values() if isinstance(value, dict) else value:
                yield from _contents(item, depth - 1)
        case _ if isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
            yield from _contents(getattr(value, "__dict__", {}), depth)
