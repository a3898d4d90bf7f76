"""One model call: what it is given, and what a prompt for it would cost."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import NamedTuple

from memkit_core.lazy import lazy
from memkit_core.packing.block import Block, Section, pack
from memkit_core.packing.exchanges import Entry, Fitter, Unseen, reworded, split, tokens_of
from memkit_core.packing.layout import ACKNOWLEDGEMENT, Layout, Placed, Told, digest
from memkit_core.packing.limits import ASSUMED_TOKENS, Limits
from memkit_core.packing.request import OPENER
from memkit_core.packing.sizes import MESSAGE_TOKENS, REPLY_TOKENS, Count
from memkit_core.packing.transcripts import Conversation
from memkit_core.packing.working import MEMORY_TOKENS, Recollection
from memkit_core.records.turns import Message

#: A prompt with less room than this for a question's memory is compacted, if the question needs more.
_LEAST_MEMORY = 300

#: Searches memory, given a question, the prompt's history, its current exchange and what it has told.
Recollect = Callable[[str, Sequence[Entry], Sequence[Entry], Told], Recollection]
#: Gives an assistant's message without the thinking that was signed against earlier messages.
WithoutThinking = Callable[[Message], Message]


class Fitted(NamedTuple):
    layout: Layout
    #: The conversation from the layout's start, and that as the prompt has it.
    window: Sequence[Message]
    entries: Sequence[Entry]


@dataclass
class Call:
    conversation: Conversation
    limits: Limits
    count: Count
    recollect: Recollect
    today: date
    #: The system prompt, and the tools' schemas.
    system: str
    tools: str
    #: The question, if the app places it itself. All the messages are history then.
    query: str | None
    #: Whether memory is wanted for a conversation that fits, or for a question that has its answer.
    recall: bool
    unseen: Unseen | None
    without_thinking: WithoutThinking | None
    #: How many turns and facts there are to recall from.
    known: int

    def __post_init__(self) -> None:
        self.fitter = Fitter(self.count, self.limits.most or ASSUMED_TOKENS, self.unseen)
        system = self.conversation.system + [Message(self.system, "system")] * bool(self.system)
        #: The tokens of the system prompt and of the reply's start.
        self.fixed = self.fitter.size(system) + (REPLY_TOKENS if self.query is None else 0)
        self.setup = digest([*system, Message(self.tools)])
        self.asked = digest([Message(self.query)]) if self.query else ""
        messages = self.conversation.newest_first()
        self._unread = split(self.fitter.entry(n, self._unthinking(message)) for n, message in messages)
        self._read: list[list[Entry]] = []

    def exchanges(self) -> Iterator[list[Entry]]:
        """Newest first, and without thinking. Each is loaded and measured once."""
        yield from self._read[:]
        for exchange in self._unread:
            self._read.append(exchange)
            yield exchange

    @lazy
    def question(self) -> Entry | None:
        """The user's last message, if it is among the messages."""
        last = next(self.exchanges(), []) if self.query is None else []
        return next((entry for entry in last if entry.message.role == "user"), None)

    @lazy
    def is_open(self) -> bool:
        """Whether the last exchange is still being answered. One that is stored and answered is history."""
        if self.question is None:
            return False
        end = next(self.exchanges())[-1].message
        return end.role != "assistant" or bool(end.tool_calls or self.conversation.pending)

    @lazy
    def ceiling(self) -> int:
        """The most tokens that a prompt may have."""
        if self.limits.most is not None:
            return self.limits.most
        # The model has read and written the last answered exchange, so it has room for those words.
        last = next(islice(self.exchanges(), self.is_open, None), [])
        answered = any(entry.message.role == "assistant" for entry in last)
        spoken = [entry for entry in last if answered and entry.message.role != "tool"]
        question = [self.question] if self.question and self.is_open else []
        return self.fixed + ASSUMED_TOKENS + tokens_of(spoken + question)

    def limit(self, needed: int) -> int:
        """The size past which a prompt is compacted, if its current and longest exchanges need this much."""
        allowed = self.limits.allowed(needed)
        return self.ceiling if allowed is None else min(self.ceiling, self.fixed + allowed)

    def limit_for(self, entries: Sequence[Entry]) -> int:
        sizes = [tokens_of(exchange) for exchange in split(reversed(entries))]
        return self.limit(sum(sizes[: self.is_open]) + max(sizes[self.is_open :], default=0))

    def all_of_it(self) -> list[Entry] | None:
        """The whole conversation, or None if it is over the limit. Only as much as fits is read."""
        kept: list[list[Entry]] = []
        tokens, current, longest = self.fixed, 0, 0
        for exchange in self.exchanges():
            size = tokens_of(exchange)
            current, longest = (size, 0) if self.is_open and not kept else (current, max(longest, size))
            if (tokens := tokens + size) > self.limit(current + longest):
                return None
            kept.append(exchange)
        return [entry for exchange in reversed(kept) for entry in exchange]

    def entries(self, layout: Layout, window: Sequence[Message]) -> list[Entry]:
        """The window's messages as the layout has them."""
        entries = []
        for place, message in enumerate(window):
            if place in layout.texts:
                reason, text = layout.texts[place]
                entries.append(self.fitter.entry(place, reworded(message, text), reason))
            elif place not in layout.dropped:
                stale = place < layout.thinking_from
                entries.append(self.fitter.entry(place, self._unthinking(message) if stale else message))
        return entries

    def tokens(self, entries: Sequence[Entry], blocks: Sequence[Placed] = ()) -> int:
        greets = entries and entries[0].message.role == "assistant"
        memory = sum(self.count(block.text) + self._overhead(block.apart) for block in blocks)
        return self.fixed + self.fitter.size([OPENER] * bool(greets)) + tokens_of(entries) + memory

    def memory_room(self, left: int, limit: int) -> int:
        """The tokens that a question's memory may ask for, in a prompt that has so many `left`."""
        return min(MEMORY_TOKENS, max(left, min(_LEAST_MEMORY, (limit - self.fixed) // 3)))

    def pack(self, sections: Sequence[Section], room: int, notice: str, *, apart: bool) -> Block:
        return pack(sections, self.count, room - self._overhead(apart), self.today, notice)

    def _overhead(self, apart: bool) -> int:
        return MESSAGE_TOKENS + self.fitter.size([ACKNOWLEDGEMENT] * apart)

    def _unthinking(self, message: Message) -> Message:
        if self.without_thinking and message.role == "assistant" and message.native:
            return self.without_thinking(message)
        return message
