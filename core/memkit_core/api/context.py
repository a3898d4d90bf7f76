"""The working context for one model call."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence

from memkit_core.api.facts import FactMethods
from memkit_core.api.scope import asynchronous
from memkit_core.api.search import SearchMethods
from memkit_core.api.verify import VerifyMethods
from memkit_core.experience.hindsight import Hindsight
from memkit_core.experience.journal import Journal
from memkit_core.experience.wear import Wear
from memkit_core.facts.briefing import Briefing
from memkit_core.facts.lines import Line
from memkit_core.firewall.ledger import Ledger
from memkit_core.log.views import steady
from memkit_core.packing.block import pack
from memkit_core.packing.detector import MEMORY_TOKENS, Detector
from memkit_core.packing.exchanges import Fitter, Unseen
from memkit_core.packing.quotes import Flag, Quote, Setting
from memkit_core.packing.readings import Readings
from memkit_core.packing.report import BudgetError, Context, Prompt, Report
from memkit_core.packing.transcripts import Conversation, Transcript, Transcripts
from memkit_core.packing.working import Recollection
from memkit_core.recall.index import Index
from memkit_core.records.audit import AuditEvent
from memkit_core.records.turns import Message, Spans, Turn
from memkit_core.text.checks import checked_names, checked_text, well_formed
from memkit_core.text.indexable import LONGEST_INDEXED
from memkit_core.transcript.messages import MessageLike, as_message, check_message

DEFAULT_PROMPT_TOKENS = 4000
#: Kept free in a model's window.
RESERVE_TOKENS = 200

#: Recall is asked for one turn for each so many tokens of a budget, and never fewer than for the default.
_TOKENS_A_CANDIDATE = 10
#: The last turns tell what a follow-up is about.
_RECENT = 3


class ContextMethods(SearchMethods, FactMethods, VerifyMethods):
    def context(self, query: str, budget: int = 1200, *, exclude: Collection[str] = ()) -> Context:
        """What memory has for a question, as text for a prompt, in no more than `budget` tokens.

        `exclude` names turns that the prompt holds already.
        """
        checked_text("query", query)
        _check_tokens("budget", budget)
        with self._audited("context") as event, steady():
            count = self._engine.tokenizer.counter()
            with self._view() as view:
                everything = view.part(Index).tokens(self._domains)
                stored = view.part(Transcripts).of(self.session_id, self._domains, view.by_id.get)
                recent = [turn for id_ in stored.ids[-_RECENT:] if isinstance(turn := view.by_id[id_], Turn)]
            # Apps often store the question before they ask for its context.
            asked = [turn.id for turn in recent[-1:] if turn.role == "user" and turn.text == query]
            known = {*checked_names("exclude", exclude), *asked}
            found = self._recollect(query, recent, known, max(budget, MEMORY_TOKENS))
            block = pack(found.sections(()), count, budget)
            saved = max(0, everything - block.tokens)
            report = Report(
                budget,
                block.tokens,
                saved,
                block.shown,
                block.cut,
                not count.exact,
                found.missing,
                block.relevant,
            )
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
        checked_text("system", system)
        checked_text("query", "" if query is None else query)
        limit = _limit(budget, window)
        with self._audited("prompt") as event, steady():
            count = self._engine.tokenizer.counter()
            stored = self._stored() if history else Transcript()
            conversation = Conversation(stored, _checked(pending), self._load)
            detector = Detector(conversation, count, limit, system=system, query=query, unseen=unseen)
            prompt = (None if recall else detector.verbatim()) or detector.fit(self._recollect_beside)
            _note(event, prompt.report)
        return prompt

    def count_tokens(self, what: str | Iterable[MessageLike]) -> int:
        """The tokens of a text, or of messages with their tool calls and overhead, as `prompt()` counts."""
        count = self._engine.tokenizer.counter()
        if isinstance(what, str):
            return count(what)
        return Fitter(count, sys.maxsize).size(_checked(what))

    acount_tokens = asynchronous(count_tokens)
    acontext = asynchronous(context)
    aprompt = asynchronous(prompt)

    def _stored(self) -> Transcript:
        with self._view() as view:
            return view.part(Transcripts).of(self.session_id, self._domains, view.by_id.get)

    def _recollect(
        self, query: str, recent: Sequence[Turn], known: Collection[str], budget: int = MEMORY_TOKENS
    ) -> Recollection:
        query = well_formed(query)
        briefing = self._briefing(query)
        limit = budget // _TOKENS_A_CANDIDATE
        ranking = self._rank(query, limit=limit, recent=recent, exclude=known, hints=briefing.hints)
        spaces = {found.shared for found in ranking.candidates}
        settings = {shared: self._setting(query, shared, briefing) for shared in spaces}
        quotes = [Quote(found.record, found.score, settings[found.shared]) for found in ranking.candidates]
        recalled = {found.record.id: found.score for found in ranking.candidates if not found.shared}
        with self._view() as view:
            journal, now = view.part(Journal), self._engine.now().astimezone(self._zone)
            past = Hindsight(journal, view.part(Wear), self._domains, now, briefing.outdated)
            lines = past.episodes(query), past.procedures(query, recalled, known), past.notes(query, recalled)
            has_summaries = bool(journal.outline(self.session_id).tops)

        def summaries(left_out: Collection[str | None]) -> list[Line]:
            with view.lock:
                return past.summaries(self.session_id, left_out)

        return Recollection(
            briefing,
            self._state_lines(),
            quotes,
            self._doubted,
            known,
            (*ranking.missing,),
            *lines,
            summaries if has_summaries else None,
        )

    def _setting(self, query: str, shared: str | None, briefing: Briefing) -> Setting:
        with self._view(self._shared[shared] if shared else None) as view:
            ledger, readings, index = view.part(Ledger), view.part(Readings), view.part(Index)

        def flags(turn: Turn) -> list[Flag]:
            found: list[Flag] = [(m.label, m.spans) for m in ledger.marks.get(turn.id, ()) if self._sees(m)]
            if turn.role == "assistant" and not ledger.has_checked(turn) and not shared:
                found += [("unverified", spans) for spans in self._unverified([turn]).values()]
            return found

        return Setting(self._zone, query, shared, readings, index, flags, briefing.outdated)

    def _doubted(self, answers: Sequence[Message]) -> dict[str, Spans]:
        with self._view() as view:
            stored = [view.by_id.get(answer.id or "") for answer in answers]
        return self._unverified([turn for turn in stored if isinstance(turn, Turn) and self._sees(turn)])

    def _recollect_beside(self, query: str, shown: Sequence[Message]) -> Recollection:
        said = [message for message in shown if message.role != "system"]
        end = max((n for n, m in enumerate(said) if m.role == "user" and m.text == query), default=len(said))
        now = self._engine.now()
        recent = [
            Turn(at=now, text=well_formed(m.text[:LONGEST_INDEXED]), role=m.role, tool_calls=m.tool_calls)
            for m in said[:end][-_RECENT:]
        ]
        return self._recollect(query, recent, {message.id for message in shown if message.id})


def _checked(given: Iterable[MessageLike]) -> list[Message]:
    if isinstance(given, str | Message | Mapping):
        raise TypeError(f"messages must come in a list, not as one {type(given).__name__}")
    messages = [as_message(message) for message in given]
    for message in messages:
        check_message(message)
    return messages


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


def _note(event: AuditEvent, report: Report) -> None:
    event.ids, event.used = report.shown, report.relevant
    counts = [(cut.reason, len(cut.ids)) for cut in report.cut]
    event.figures.update(
        tokens=report.tokens,
        saved=report.saved,
        cut=sum(n for _, n in counts),
        truncated=sum(n for reason, n in counts if reason in ("old", "summarised", "shortened")),
        crowded=sum(n for reason, n in counts if reason in ("no room", "no slot", "excerpted")),
        degraded=len(report.missing),
    )
