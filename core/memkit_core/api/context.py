"""The working context for one model call."""

import sys
from collections.abc import Collection, Iterable, Sequence

from memkit_core.api.facts import FactMethods
from memkit_core.api.scope import asynchronous
from memkit_core.api.search import SearchMethods
from memkit_core.api.state import StateMethods
from memkit_core.packing.block import Block, Section, pack
from memkit_core.packing.detector import Detector, Pack
from memkit_core.packing.exchanges import Fitter, Unseen
from memkit_core.packing.quotes import cautions
from memkit_core.packing.report import BudgetError, Context, Prompt, Report
from memkit_core.packing.sizes import Count
from memkit_core.packing.transcripts import Conversation, Transcript, Transcripts
from memkit_core.records.audit import AuditEvent
from memkit_core.records.turns import Message
from memkit_core.transcript.messages import MessageLike, as_message

DEFAULT_PROMPT_TOKENS = 4000
#: Kept free in a model's window.
RESERVE_TOKENS = 200


class ContextMethods(SearchMethods, FactMethods, StateMethods):
    def context(self, query: str, budget: int = 1200, *, exclude: Collection[str] = ()) -> Context:
        """What memory has for a question, as text for a prompt, in no more than `budget` tokens.

        `exclude` names turns that the prompt holds already.
        """
        _check_text("query", query)
        _check_tokens("budget", budget)
        with self._audited("context") as event:
            count = self._engine.tokenizer.counter()
            missing: list[str] = []
            block = self._recall(query, (), count, missing)((), budget)
            with self._view() as view:
                saved = max(0, view.part(Transcripts).tokens(self._domains) - block.tokens)
            report = Report(budget, block.tokens, saved, block.shown, block.cut, not count.exact, (*missing,))
            _note(event, report)
        return Context(block.text, block.tokens, report)

    def prompt(
        self,
        pending: Iterable[MessageLike] = (),
        *,
        budget: int | None = None,
        window: int | None = None,
        system: str = "",
        history: bool = True,
        recall: bool = True,
        query: str | None = None,
        unseen: Unseen | None = None,
    ) -> Prompt:
        """The conversation, and memory for its last question, fitted into one model call.

        Raises `BudgetError` if the system prompt and the question don't fit.

        Args:
            pending: Messages that follow the stored transcript. They are not stored.
            budget: The most tokens for the whole prompt; 4,000 if there is no `window` either.
            window: The model's context window, of which 200 tokens are kept in reserve.
            system: A system prompt that the app sends besides. It is counted, and not returned.
            history: With False, `pending` is the whole conversation.
            recall: With False, a conversation that fits comes back untouched and without memory.
            query: The question, if the app places it itself. It is not counted, and all else is history.
            unseen: Gives the text that a message's `native` form sends besides, so that it is counted.
        """
        _check_text("system", system)
        limit = _limit(budget, window)
        with self._audited("prompt") as event:
            count = self._engine.tokenizer.counter()
            missing: list[str] = []
            stored = self._stored() if history else Transcript()
            conversation = Conversation(stored, [as_message(message) for message in pending], self._load)
            detector = Detector(conversation, Fitter(count, limit, unseen), system, query)
            memory, messages, tokens, saved, cut = (not recall and detector.verbatim()) or detector.fit(
                lambda question, shown: self._recall(question, shown, count, missing)
            )
            report = Report(limit, tokens, saved, memory.shown, cut, not count.exact, (*missing,))
            _note(event, report)
        return Prompt(memory.text, messages, tokens, report)

    def count_tokens(self, what: str | Iterable[MessageLike]) -> int:
        """The tokens of a text, or of messages with their tool calls and overhead, as `prompt()` counts."""
        count = self._engine.tokenizer.counter()
        if isinstance(what, str):
            return count(what)
        return Fitter(count, sys.maxsize).size([as_message(message) for message in what])

    acount_tokens = asynchronous(count_tokens)
    acontext = asynchronous(context)
    aprompt = asynchronous(prompt)

    def _stored(self) -> Transcript:
        with self._view() as view:
            return view.part(Transcripts).of(self.session_id, self._domains, view.by_id.get)

    def _recall(self, query: str, sure: Sequence[Message], count: Count, missing: list[str]) -> Pack:
        with self._view() as view:
            marks = view.part(Transcripts).marks

        def packed(shown: Sequence[Message], budget: int) -> Block:
            return pack(
                [Section("caution", list(cautions(shown, lambda id_: marks.get(id_, ()))))], count, budget
            )

        return packed


def _limit(budget: int | None, window: int | None) -> int:
    limits = [] if budget is None else [_check_tokens("budget", budget)]
    if window is not None:
        if _check_tokens("window", window) <= RESERVE_TOKENS:
            raise BudgetError(
                f"a window of {window} tokens leaves nothing beside {RESERVE_TOKENS} in reserve"
            )
        limits.append(window - RESERVE_TOKENS)
    return min(limits, default=DEFAULT_PROMPT_TOKENS)


def _check_tokens(what: str, tokens: int) -> int:
    if isinstance(tokens, bool) or not isinstance(tokens, int):
        raise TypeError(f"{what} must be a whole number of tokens, not {type(tokens).__name__}")
    if tokens < 0:
        raise ValueError(f"{what} must not be negative")
    return tokens


def _check_text(what: str, text: str) -> None:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a string, not {type(text).__name__}")


def _note(event: AuditEvent, report: Report) -> None:
    event.ids = report.shown
    event.figures.update(
        tokens=report.tokens, saved=report.saved, cut=sum(len(cut.ids) for cut in report.cut)
    )
