"""Memory and the firewall for `create_agent`."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.channels import UntrackedValue
from langgraph.runtime import Runtime
from pydantic_core import to_jsonable_python

from langchain_memkit.checking.chunks import as_shown
from langchain_memkit.checking.evidence import Evidence
from langchain_memkit.checking.readers import refuse_own_readers
from langchain_memkit.checking.watch import OnVerification, Watch
from langchain_memkit.history import DEFAULT_TOKEN_LIMIT
from langchain_memkit.messages import is_summary, text_of
from langchain_memkit.sessions import session_of_run
from langchain_memkit.thread import Thread
from langchain_memkit.tools import tools_for
from memkit_core import Memory, Message, Session, UnverifiedError
from memkit_core.adapters import Link, Policy, Scope, StoreLike, checked_policy

Request = ModelRequest[Any]
Response = ModelResponse[Any]

#: The memory and user of the agent whose tool is running.
_caller: ContextVar[tuple[Memory, str] | None] = ContextVar("memkit_caller", default=None)


class _State(AgentState[Any]):
    #: A thread that memory has never seen, as it came in. It is in no checkpoint or output.
    memkit_incoming: NotRequired[Annotated[list[AnyMessage], UntrackedValue, PrivateStateAttr]]


class MemkitMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Stores each thread, fits it to a budget, recalls what matters, and checks the answers.

    The user is `user_id` in each run's context or config, and the session is its `thread_id`.

    Args:
        store: A path, a URL or a `Memory`. With None, memory is in RAM.
        max_token_limit: The most tokens for the system prompt and messages of one model call. By
            default, 4,000 on top of the system prompt and the current exchange.
        window: The model's context window, if its profile doesn't say. Tool schemas count against it.
        policy: "flag", "redact", "block", "retry" or "raise"; by default, that of the memory's firewall.
        on_verification: Called with the `Verification` of each answer.
        tools: Give the model tools to search, remember and correct.
        scope: `user_id`, `session_id`, `domain`, `timezone`, `shared` and `grants`, if they are the
            same for every run.
    """

    state_schema = _State

    def __init__(
        self,
        store: StoreLike = None,
        *,
        max_token_limit: int | None = None,
        window: int | None = None,
        policy: Policy | None = None,
        on_verification: OnVerification | None = None,
        tools: bool = False,
        **scope: Unpack[Scope],
    ) -> None:
        for name, tokens in ("max_token_limit", max_token_limit), ("window", window):
            if tokens is not None and (type(tokens) is not int or tokens < 1):
                raise ValueError(f"{name} must be a positive number of tokens, not {tokens!r}")
        self._link = Link(store, **scope)
        self._limit = max_token_limit
        self._window = window
        self._policy = policy and checked_policy(policy)
        self._on_verification = on_verification
        self._has_tools = tools

    @property
    def tools(self) -> list[BaseTool]:  # type: ignore[override]
        return tools_for(self._link) if self._has_tools else []

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        # Nothing is stored yet: hooks that run before the model may redact what the user sent.
        unseen = len(state["messages"]) > 1 and not session_of_run(self._link).messages(last=1)
        return {"memkit_incoming": state["messages"]} if unseen else None

    async def abefore_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        call = self._prepare(request)
        while True:
            with call.attempt(asynchronous=False):
                response = handler(call.request)
            if checked := call.check(response):
                return checked

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        call = await asyncio.to_thread(self._prepare, request)
        while True:
            with call.attempt(asynchronous=True):
                response = await handler(call.request)
            if checked := await asyncio.to_thread(call.check, response):
                return checked

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        with self._calling():
            return handler(request)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        with self._calling():
            return await handler(request)

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        # Answers are stored from state, so that they are as other middleware and reviewers left them.
        self._thread(session_of_run(self._link), state["messages"], 0).save()

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        token = _caller.set((self._link.memory, session_of_run(self._link).user_id))
        try:
            yield
        finally:
            _caller.reset(token)

    def _thread(self, session: Session, state: list[AnyMessage], tokens: int) -> Thread:
        delegated = _caller.get() == (self._link.memory, session.user_id)
        return Thread(session, state, tokens, delegated=delegated)

    def _prepare(self, request: Request) -> "_ModelCall":
        session = session_of_run(self._link)
        policy = self._policy or session.firewall.policy
        if policy != "flag":
            refuse_own_readers(request.model)
        state = [*_summarized_unseen(request.state), *request.state["messages"]]
        thread = self._thread(session, state, self._limit or DEFAULT_TOKEN_LIMIT)
        thread.save()
        system = text_of(request.system_message) if request.system_message else ""
        messages: Any = thread.fit(request.messages, system, self._limit, self._room(request, session))
        return _ModelCall(
            request.override(messages=messages), session, thread.stored, policy, self._on_verification
        )

    def _room(self, request: Request, session: Session) -> int | None:
        """The model's window, less what its tools take."""
        window = self._window or (getattr(request.model, "profile", None) or {}).get("max_input_tokens")
        if not window or not request.tools:
            return window
        schemas = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools]
        return max(0, window - session.count_tokens(json.dumps(schemas, ensure_ascii=False, default=str)))


@dataclass
class _ModelCall:
    """One call of the model, and its retry."""

    request: Request
    session: Session
    stored: list[Message]
    policy: Policy
    notify: OnVerification | None
    retried: bool = False

    @contextmanager
    def attempt(self, *, asynchronous: bool) -> Iterator[None]:
        """The handler takes no config: the model finds its own in the context."""
        self._watch = Watch(self.session, self.policy, Evidence(self.stored), may_retry=not self.retried)
        token = var_child_runnable_config.set(self._watch.config(ensure_config(), asynchronous=asynchronous))
        try:
            yield
        finally:
            var_child_runnable_config.reset(token)

    def check(self, response: Response) -> Response | None:
        """The response as it may be shown, or None if the model is to try again."""
        answer = response.result[0] if response.result else None
        structured = response.structured_response is not None
        if not isinstance(answer, AIMessage) or not (structured or text_of(answer)):
            return response
        values = "\n".join(_strings(to_jsonable_python(response.structured_response, fallback=str)))
        verification = self._watch.verify(values if structured else text_of(answer))
        if self._watch.retries(verification):
            self.retried = True
            note = HumanMessage(verification.instruction)
            self.request = self.request.override(messages=[*self.request.messages, note])
            return None
        self._watch.conclude(verification, self.notify)
        if structured:
            if self.policy != "flag" and not verification.ok:
                raise UnverifiedError(verification)  # Nothing can be cut out of an object.
            return response
        return replace(response, result=[as_shown(answer, verification), *response.result[1:]])


def _summarized_unseen(state: Mapping[str, Any]) -> list[AnyMessage]:
    """The messages that a summary replaced before they could be stored, unless they need redacting."""
    if "pii_input_fingerprints" in state or not any(map(is_summary, state["messages"])):
        return []
    kept = {message.id for message in state["messages"]}
    return [message for message in state.get("memkit_incoming", ()) if message.id not in kept]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
