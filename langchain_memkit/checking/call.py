"""One call of a guarded runnable: its attempts, what is released, and what is saved."""

from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage, BaseMessageChunk
from langchain_core.runnables import AddableDict, Runnable, RunnableConfig

from langchain_memkit.checking import shapes
from langchain_memkit.checking.chunks import ChunkScreen, saying, spans_shown, text_in
from langchain_memkit.checking.evidence import Evidence
from langchain_memkit.checking.watch import OnVerification, Watch
from langchain_memkit.messages import plain, with_verdict
from langchain_memkit.sessions import Sessions
from memkit_core import Memory, Session, UnverifiedError, Verification
from memkit_core.adapters import Spans
from memkit_core.firewall.policy import Policy


@dataclass(frozen=True)
class Settings:
    policy: Policy | None
    sessions: Sessions | None
    input_key: str | None
    output_key: str | None
    on_verification: OnVerification | None


class Call:
    def __init__(self, runnable: Runnable[Any, Any], settings: Settings, config: RunnableConfig) -> None:
        chain: Any = runnable
        #: Told by its methods, so that an app without the classic package can use the guard.
        self.is_chain = hasattr(chain, "prep_inputs")
        self._memory = chain.memory if self.is_chain else None
        # A chain saves before it returns. Its copy has no memory, and the checked answer is saved here.
        self.runnable = chain.model_copy(update={"memory": None}) if self._memory else runnable
        self._members = getattr(self._memory, "memories", [self._memory] if self._memory else [])
        self._settings = settings
        self._session = self._session_for(config)
        self.policy = settings.policy or self._session.firewall.policy
        self._output_key = settings.output_key
        if self.is_chain and self._output_key is None:
            # An AgentExecutor around a runnable declares no key for its answer.
            keys = [key for key in chain.output_keys if key != "intermediate_steps"] or ["output"]
            self._output_key = shapes.answer_key(dict.fromkeys(keys), None)
        self._instruction: str | None = ""
        #: What is left to release once the last attempt is finished.
        self.rest: list[Any] = []

    def begin(self, input: Any) -> None:
        """Take the input, which for a chain holds its memory's variables."""
        self._input, self._input_key, self._question = input, None, input
        loaded = self._memory.memory_variables if self._memory else []
        if isinstance(input, dict):
            own = {key: value for key, value in input.items() if key not in loaded}
            self._input_key = shapes.question_key(own, self._settings.input_key)
            self._question = own.get(self._input_key)
        if self.policy == "retry" and not shapes.question_in(self._question):
            raise ValueError(
                'the policy "retry" adds a note to the question; say where it is with input_key='
            )
        self._known = self._session.messages()
        self._histories: list[str] = []
        for member in self._members:
            if hasattr(member, "session"):
                self._histories += [str(input[key]) for key in member.memory_variables]
            elif hasattr(member, "chat_memory"):
                turns = map(plain, member.chat_memory.messages)
                self._known += [turn for turn in turns if turn.role == "assistant"]

    def attempt(self, config: RunnableConfig, *, asynchronous: bool) -> tuple[Any, RunnableConfig] | None:
        """The input and config for the next attempt, if one is due."""
        if self._instruction is None:
            return None
        evidence = Evidence(self._known, shapes.question_in(self._question), self._histories)
        self._watch = Watch(self._session, self.policy, evidence, may_retry=not self._instruction)
        self._held: list[Any] = []
        self._stream: ChunkScreen | None = None
        self._streamed_key: str | None = None
        sent = self._input
        if self._instruction:
            question = shapes.with_instruction(self._question, self._instruction)
            sent = question if self._input_key is None else {**sent, self._input_key: question}
        return sent, self._watch.config(config, asynchronous=asynchronous)

    def hold(self, output: Any) -> None:
        """Keep an output back, to be checked whole."""
        adds = self._held and isinstance(output, str | BaseMessageChunk | AddableDict)
        # Any other kind of chunk, such as a JSON parser's, replaces the one before it.
        self._held = [self._held[0] + output if adds else output]

    def feed(self, chunk: Any) -> list[Any]:
        """Take a chunk of the runnable's stream, and return those that may be shown now."""
        if self.is_chain and self._output_key not in chunk:
            return [chunk]  # An agent's step.
        if (
            self.is_chain
            or self.policy == "retry"
            or not isinstance(chunk, str | BaseMessageChunk | AddableDict)
        ):
            self.hold(chunk)
            return []
        if not isinstance(chunk, AddableDict):
            return self._screened(chunk)
        keys = (
            [self._streamed_key or self._output_key]
            if self._streamed_key or self._output_key
            else shapes.ANSWER_KEYS
        )
        key = next((key for key in keys if key in chunk), None)
        if key is None and (self._stream or self._output_key):
            return [chunk]
        if key is None or not isinstance(chunk[key], str | BaseMessageChunk):
            self.hold(chunk)  # It may yet turn out to be the answer.
            return []
        self._streamed_key = key
        others = [AddableDict({k: v for k, v in chunk.items() if k != key})] if len(chunk) > 1 else []
        held, self._held = self._held, []
        return [*held, *others, *self._screened(chunk[key])]

    def finish(self) -> None:
        """End the attempt. Raises `UnverifiedError` under the policy "raise"."""
        if self._stream:
            verification = self._finish_stream(self._stream)
        elif self._held:
            verification = self._finish_whole(self._held[0])
        else:
            raise ValueError("the guarded runnable gave no answer; check output_key=")
        self._instruction = verification.instruction if self._watch.retries(verification) else None
        if self._instruction is None:
            self._watch.conclude(verification, self._settings.on_verification)

    def save(self) -> None:
        for member in self._members:
            if hasattr(member, "save_checked"):
                member.save_checked(self._input, self._outputs(), self._unverified)
            else:
                member.save_context(self._input, self._outputs())

    async def asave(self) -> None:
        for member in self._members:
            if hasattr(member, "asave_checked"):
                await member.asave_checked(self._input, self._outputs(), self._unverified)
            else:
                await member.asave_context(self._input, self._outputs())

    def _session_for(self, config: RunnableConfig) -> Session:
        if self._settings.sessions:
            return self._settings.sessions.of_run(config, session_id="guard")
        for holder in [*self._members, config.get("configurable", {}).get("message_history")]:
            if isinstance(session := getattr(holder, "session", None), Session):
                return session
        # With no memory at all, the evidence is what the models are given.
        return Memory(embedder=None, background=False).session("user", "main")

    def _screened(self, chunk: str | BaseMessage) -> list[Any]:
        self._stream = self._stream or ChunkScreen(self._watch.screen())
        return self._wrapped(self._stream.feed(chunk))

    def _wrapped(self, chunks: list[Any]) -> list[Any]:
        return (
            [AddableDict({self._streamed_key: chunk}) for chunk in chunks] if self._streamed_key else chunks
        )

    def _finish_stream(self, stream: ChunkScreen) -> Verification:
        try:
            rest = stream.finish()
        except UnverifiedError as error:
            return error.verification
        verification = stream.screen.verification
        if isinstance(last := rest.pop() if rest else stream.chunk_of(""), BaseMessage):
            last = with_verdict(last, verification.text, spans_shown(stream.said, verification))
        self.rest = self._wrapped([*rest, last] if last != "" else rest)
        return verification

    def _finish_whole(self, output: Any) -> Verification:
        key = shapes.answer_key(output, self._output_key) if isinstance(output, dict) else None
        answer = shapes.checked_answer(output if key is None else output[key])
        verification = self._watch.verify(text_in(answer))
        self._unverified: Spans = spans_shown(text_in(answer), verification)
        shown = saying(answer, verification.text)
        if isinstance(shown, BaseMessage):
            shown = with_verdict(shown, verification.text, self._unverified)
        if key is not None:
            shown = shapes.with_answer(output, key, shown)
            if self._instruction and self._input_key in shown and self._input_key != key:
                shown[self._input_key] = self._question  # Chains return their inputs too.
        self.rest = [shown]
        return verification

    def _outputs(self) -> dict[str, Any]:
        keys = [self._output_key, *self.runnable.output_keys]  # type: ignore[attr-defined]
        return {key: value for key, value in self.rest[0].items() if key in keys}
