"""The truncation detector: fits a system prompt, memory and a conversation into one budget."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, filterfalse, islice

from memkit_core.packing.block import TAG_TOKENS, Block, pack
from memkit_core.packing.exchanges import Exchange, Fitter, Unseen, split
from memkit_core.packing.report import BudgetError, Cut, Cuts, Prompt, Report
from memkit_core.packing.sizes import MESSAGE_TOKENS, REPLY_TOKENS, Count
from memkit_core.packing.transcripts import Conversation
from memkit_core.packing.working import Recollection
from memkit_core.records.turns import Message

#: The most that memory takes of a prompt. When history wants the room too, memory gets half at most.
MEMORY_TOKENS = 1200
_LEAST_MEMORY = 0.1
#: Results that must be shortened anyway leave this much of the room to memory and history.
_LEFT_BY_RESULTS = 0.25

#: Searches memory for a question, given the messages that are sure to be shown.
Recollect = Callable[[str, Sequence[Message]], Recollection]


class Detector:
    """Fits one conversation. With a `query`, the app places the question itself, and all is history."""

    def __init__(
        self,
        conversation: Conversation,
        count: Count,
        budget: int,
        *,
        system: str,
        query: str | None,
        unseen: Unseen | None,
    ) -> None:
        self._conversation = conversation
        self._count = count
        self._budget = budget
        self._fitter = fitter = Fitter(count, budget, unseen)
        self._query = query
        self._system = conversation.system()
        self._fixed = fitter.size(self._system + [Message(system, "system")] * bool(system))
        self._fixed += REPLY_TOKENS if query is None else 0
        self._unread = map(fitter.verbatim, split(conversation.newest_first()))
        self._read: list[Exchange] = []
        self._squeezed: dict[int, Exchange] = {}
        #: The turns that each summary on offer covers.
        self._summarised: dict[str, tuple[str, ...]] = {}

    def verbatim(self) -> Prompt | None:
        """The conversation just as it is, if it fits."""
        room = self._budget - self._fixed
        for exchange in self._exchanges():
            if (room := room - exchange.tokens) < 0:
                return None
        return self._prompt(self._read, Block(), ()) if room >= 0 else None

    def fit(self, recollect: Recollect) -> Prompt:
        """Cuts whitespace, then old history, then the least valuable memories."""
        query, current = self._question() if self._query is None else (self._query, [])
        room = self._budget - self._fixed - _tokens(current)
        if room < 0:
            raise self._too_small("the system prompt", self._fixed)

        whole = self._history(len(current), room, cutting=False)
        allowance = self._allowance(len(current), room, whole)
        fits_anyway = whole is not None and _tokens(whole) <= room - allowance
        sure = (whole if fits_anyway else self._history(len(current), room - allowance)) or []
        found = recollect(query, self._originals(current + sure))

        def memory(history: list[Exchange], tokens: int) -> Block:
            lines = found.summaries(self._left_out(current + history)[0]) if found.summaries else []
            self._summarised |= {line.id: line.turns for line in lines}
            sections = found.sections(self._originals(current + history), lines)
            return pack(sections, self._count, tokens - MESSAGE_TOKENS)

        if whole is not None:
            block = memory(whole, allowance)
            if _cost(block) <= room - _tokens(whole):
                return self._prompt(current + whole, block, found.missing)
        # What memory leaves unused goes back to the history, which may then hold turns that it recalled.
        block = memory(sure, allowance)
        grown = self._history(len(current), room - _cost(block) - TAG_TOKENS * bool(block.text)) or []
        history = max(grown, sure, key=len)
        if len(history) != len(sure):
            block = memory(history, allowance)
        if _cost(block) > (left := room - _tokens(history)):
            block = memory(history, left)
        return self._prompt(current + history, block, found.missing)

    def _exchanges(self) -> Iterator[Exchange]:
        """Newest first. Each is loaded and measured once, however many times it is asked for."""
        yield from self._read[:]
        for exchange in self._unread:
            self._read.append(exchange)
            yield exchange

    def _question(self) -> tuple[str, list[Exchange]]:
        """The last user's message, and its exchange unless that is stored, answered and so history."""
        last = next(self._exchanges(), None)
        question = last and next((message for message in last.original if message.role == "user"), None)
        if last is None or question is None:
            return "", []
        end = last.original[-1]
        if end.role == "assistant" and not end.tool_calls and not self._conversation.pending:
            return question.text, []
        return question.text, [self._current(last, question)]

    def _current(self, exchange: Exchange, question: Message) -> Exchange:
        """The question, whole, and as much of the work on it as fits."""
        fitter, room = self._fitter, self._budget - self._fixed
        if (asked := fitter.size([question])) > room:
            raise self._too_small("the system prompt and the question", self._fixed + asked)
        exchange = fitter.paired(exchange)
        if exchange.tokens > room:
            exchange = fitter.squeezed(exchange, ["tool"])
        if exchange.tokens > room:
            target = room - int(_LEFT_BY_RESULTS * (room - asked))
            exchange = fitter.shortened(fitter.thinned(exchange, target), target)
        if exchange.tokens > room:
            what = "the system prompt, the question and the latest tool calls"
            raise self._too_small(what, self._fixed + exchange.tokens)
        return exchange

    def _allowance(self, skip: int, room: int, whole: Sequence[Exchange] | None) -> int:
        """The tokens that memory may have."""
        contested = room // 2
        # A follow-up is about the last exchange, so memory makes way for that one.
        beside_last = room - _tokens(list(islice(self._exchanges(), skip, skip + 1)))
        if beside_last >= room * _LEAST_MEMORY:
            contested = min(contested, beside_last)
        return min(MEMORY_TOKENS, max(contested, 0 if whole is None else room - _tokens(whole)))

    def _history(self, skip: int, room: int, *, cutting: bool = True) -> list[Exchange] | None:
        """The newest exchanges that fit. Unless `cutting`, all of them uncut, or None."""
        kept: list[Exchange] = []
        for n, exchange in enumerate(self._exchanges()):
            if n < skip:
                continue
            exchange = self._fitter.paired(exchange)
            if cutting:
                exchange = self._squeezed[n] = self._squeezed.get(n) or self._fitter.squeezed(exchange)
                if exchange.tokens > room:
                    exchange = self._fitter.shortened(exchange, room // 2)
            if exchange.tokens > room:
                return kept if cutting else None
            kept.append(exchange)
            room -= exchange.tokens
        return kept

    def _originals(self, newest_first: Sequence[Exchange]) -> list[Message]:
        return [*self._system, *chain.from_iterable(e.original for e in reversed(newest_first))]

    def _prompt(self, newest_first: Sequence[Exchange], memory: Block, missing: tuple[str, ...]) -> Prompt:
        cuts = Cuts()
        for exchange in reversed(newest_first):
            for change in exchange.changes:
                cuts.note("message", *change)
        cut = self._old(*self._left_out(newest_first), memory) + cuts.gathered()
        tokens = self._fixed + _tokens(newest_first) + _cost(memory)
        saved = max(0, sum(each.tokens for each in cut) - _cost(memory))
        estimated = not self._count.exact
        report = Report(
            self._budget, tokens, saved, memory.shown, cut + memory.cut, estimated, missing, memory.relevant
        )
        messages = [*self._system, *chain.from_iterable(e.messages for e in reversed(newest_first))]
        return Prompt(memory.text, messages, tokens, report)

    def _left_out(self, kept: Sequence[Exchange]) -> tuple[tuple[str | None, ...], int]:
        return self._conversation.before(sum(len(exchange.original) for exchange in kept))

    def _old(self, ids: tuple[str | None, ...], tokens: int, memory: Block) -> tuple[Cut, ...]:
        """The messages that left the history: those that a summary stands for, and the rest."""
        covered = {turn for id_ in memory.shown for turn in self._summarised.get(id_, ())}
        told = tuple(filter(covered.__contains__, ids)) if covered else ()
        rest = tuple(filterfalse(covered.__contains__, ids)) if covered else ids
        share = tokens * len(told) // max(1, len(ids))
        cuts = Cut("message", "old", rest, tokens - share), Cut("message", "summarised", told, share)
        return tuple(cut for cut in cuts if cut.ids)

    def _too_small(self, what: str, tokens: int) -> BudgetError:
        return BudgetError(
            f"{what} cannot be cut, and would take {tokens:,} tokens; the budget is {self._budget:,}"
        )


def _tokens(exchanges: Sequence[Exchange]) -> int:
    return sum(exchange.tokens for exchange in exchanges)


def _cost(memory: Block) -> int:
    """An adapter may send it as a message of its own."""
    return memory.tokens + MESSAGE_TOKENS if memory.text else 0
