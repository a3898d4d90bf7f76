"""A ReActAgent's trace, which it saves as one text, to tool calls, results and an answer, and back.

A call or an answer keeps the agent's own wording as its native form. The pieces join up to the trace.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llama_index.core.agent.workflow import ToolCallResult

from llamaindex_memkit.messages import as_json
from memkit_core import Message, ToolCall
from memkit_core.adapters import Native, derived_id, without_frames

FRAMEWORK = "llamaindex-react"

_CALL_PREFIX = "react_"
_THOUGHT = "Thought: "
_OBSERVATION = "\nObservation: "
_STEP = re.compile(r"\nAction: (?P<tool>[^\n]+)\nAction Input: (?P<input>\{[^\n]*)|\nAnswer: ")


class _Action(NamedTuple):
    wording: str
    tool: str
    arguments: str
    observation: str
    failed: bool


def split(trace: str, results: Sequence[ToolCallResult] | None) -> list[Message] | None:
    """The messages that a trace spells out, or None if the text is not one.

    Given the `results` of the run, an observation counts only if a tool really returned it.
    """
    unused = None if results is None else iter(results)
    actions: list[_Action] = []
    start = 0
    while trace.startswith(_THOUGHT, start) and (step := _STEP.search(trace, start)):
        wording = trace[start : step.end()]
        if not step["tool"]:
            answer = Message(trace[step.end() :], "assistant", native=_native(wording))
            return [*_exchanges(actions, answer.text), answer]
        action = _action(wording, step, unused)
        if action is None:
            break
        actions.append(action)
        start = step.end() + len(f"{_OBSERVATION}{action.observation}\n")
    return None


def piece(message: Message) -> str | None:
    """The message's part of a trace, or None if it has none."""
    if (message.tool_call_id or "").startswith(_CALL_PREFIX):
        return f"{_OBSERVATION}{message.text}\n"
    if message.native and message.native.framework == FRAMEWORK:
        return message.native.data + message.text
    return None


def _action(wording: str, step: re.Match[str], results: Iterator[ToolCallResult] | None) -> _Action | None:
    trace, tool, seen = step.string, step["tool"], step.end() + len(_OBSERVATION)
    if not trace.startswith(_OBSERVATION, step.end()):
        return None
    if results is None:
        end = trace.find(f"\n{_THOUGHT}", seen)
        return None if end < 0 else _Action(wording, tool, _arguments(step["input"]), trace[seen:end], False)
    for result in results:
        output = result.tool_output
        if result.tool_name == tool and trace.startswith(f"{output.content}\n{_THOUGHT}", seen):
            return _Action(wording, tool, as_json(result.tool_kwargs), output.content, output.is_error)
    return None


def _exchanges(actions: Sequence[_Action], answer: str) -> Iterator[Message]:
    # The same ids for the same trace, so that one that is sent again is not stored again.
    digest = derived_id([action.wording for action in actions], answer)
    for n, action in enumerate(actions):
        call = ToolCall(f"{_CALL_PREFIX}{digest}_{n}", action.tool, action.arguments)
        yield Message("", "assistant", tool_calls=(call,), native=_native(action.wording))
        yield Message(action.observation, "tool", tool_call_id=call.id, failed=action.failed)


def _native(wording: str) -> Native:
    return Native(FRAMEWORK, without_frames(wording))


def _arguments(written: str) -> str:
    try:
        return as_json(ast.literal_eval(written))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return as_json({"input": written})
