"""Exchanges: a user's message and all that answers it. History is kept or dropped by the exchange."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from memkit_core.packing.report import Reason
from memkit_core.packing.sizes import Count, message_size, shrunk, size, squeezed
from memkit_core.records.turns import Message

NO_RESULT = "[no result: this call was interrupted]"

#: A changed message loses its framework's own form, which a few spaces are not worth.
_LEAST_SQUEEZE = 8

#: The text that a message's native form sends besides its own, such as a model's thinking.
Unseen = Callable[[Message], str]


class Change(NamedTuple):
    reason: Reason
    id: str | None
    tokens: int = 0


class Exchange(NamedTuple):
    messages: Sequence[Message]
    tokens: int
    #: The conversation's own messages, which `messages` stand for.
    original: Sequence[Message]
    changes: tuple[Change, ...] = ()


def split(newest_first: Iterable[Message]) -> Iterator[list[Message]]:
    """The exchanges, newest first. System messages go with the user's message that follows them."""
    gathered: list[Message] = []
    asked = False
    for message in newest_first:
        if asked and message.role != "system":
            yield gathered[::-1]
            gathered, asked = [], False
        gathered.append(message)
        asked = asked or message.role == "user"
    if gathered:
        yield gathered[::-1]


class Fitter:
    """Measures exchanges and makes them smaller, for one budget."""

    def __init__(self, count: Count, budget: int, unseen: Unseen | None = None) -> None:
        self._budget = budget
        self._count = count
        self._unseen = unseen

    def size(self, messages: Sequence[Message]) -> int:
        tokens = sum(message_size(message, self._count, self._budget) for message in messages)
        if unseen := self._unseen:
            tokens += sum(size(unseen(m), self._count, self._budget) for m in messages if m.native)
        return tokens

    def verbatim(self, messages: Sequence[Message]) -> Exchange:
        return Exchange(messages, self.size(messages), messages)

    def paired(self, exchange: Exchange) -> Exchange:
        """With one result after each call and none without, as providers demand."""
        if not any(message.tool_calls or message.tool_call_id for message in exchange.messages):
            return exchange
        kept: list[Message] = []
        changes: list[Change] = []
        for first, *results in _rounds(exchange.messages):
            waiting = list(first.tool_calls)
            if first.role == "tool":
                results.insert(0, first)
            else:
                kept.append(first)
            for result in results:
                # Some providers give results no id, and match them by their order.
                call = next((call for call in waiting if result.tool_call_id in (call.id, None)), None)
                if call:
                    waiting.remove(call)
                if call or result.tool_call_id is None:
                    kept.append(result)
                else:
                    changes.append(Change("unpaired", result.id, self.size([result])))
            kept += [Message(NO_RESULT, "tool", c.name, tool_call_id=c.id, failed=True) for c in waiting]
            changes += [Change("unanswered", first.id)] * bool(waiting)
        return self._changed(exchange, kept, changes)

    def squeezed(self, exchange: Exchange, roles: Sequence[str] = ("user", "assistant", "tool")) -> Exchange:
        kept, changes = list(exchange.messages), []
        for n, message in enumerate(kept):
            # Media and the signatures of tool calls live in the native form.
            if message.role in roles and not message.media and not message.tool_calls:
                text = squeezed(message.text)
                if len(text) <= len(message.text) - _LEAST_SQUEEZE and text.strip():
                    kept[n] = replace(message, text=text, native=None)
                    changes.append(
                        Change("whitespace", message.id, self.size([message]) - self.size([kept[n]]))
                    )
        return self._changed(exchange, kept, changes)

    def shortened(self, exchange: Exchange, room: int) -> Exchange:
        """With its largest tool results cut down to one size, until it fits or only markers are left."""
        kept, changes = list(exchange.messages), []
        sizes = {n: self.size([message]) for n, message in enumerate(kept) if message.role == "tool"}
        room -= exchange.tokens - sum(sizes.values())
        for done, n in enumerate(sorted(sizes, key=sizes.__getitem__)):
            share, tokens = room // (len(sizes) - done), sizes[n]
            if tokens > share and (smaller := self.size([short := self._cut(kept[n], share)])) < tokens:
                changes.append(Change("shortened", short.id, tokens - smaller))
                kept[n], tokens = short, smaller
            room -= tokens
        return self._changed(exchange, kept, changes)

    def thinned(self, exchange: Exchange, room: int) -> Exchange:
        """Without its oldest rounds of calls and results, until it would fit with the rest shortened."""
        rounds = _rounds(exchange.messages)
        least = [self.shortened(self.verbatim(round_), 0).tokens for round_ in rounds]
        excess, kept, changes = sum(least) - room, [], []
        for round_, tokens in zip(rounds, least, strict=True):
            if excess > 0 and round_ is not rounds[-1] and round_[0].role == "assistant":
                excess -= tokens
                changes += [Change("old", m.id, self.size([m])) for m in round_ if m.text is not NO_RESULT]
            else:
                kept += round_
        return self._changed(exchange, kept, changes)

    def _cut(self, result: Message, room: int) -> Message:
        text, bare = result.text, replace(result, text="", media=(), native=None)

        def ends(length: int) -> str:
            # Errors and totals tend to come last.
            head, tail = text[: length - length // 4], text[len(text) - length // 4 :]
            gone = f"{len(text) - length:,} characters" + f" and {len(result.media)} attached" * bool(
                result.media
            )
            return "\n".join(filter(None, [head, f"[truncated: {gone} left out]", tail]))

        return replace(bare, text=shrunk(ends, len(text), self._count, room - self.size([bare])))

    def _changed(self, exchange: Exchange, messages: list[Message], changes: list[Change]) -> Exchange:
        if not changes:
            return exchange
        return Exchange(messages, self.size(messages), exchange.original, (*exchange.changes, *changes))


def _rounds(messages: Sequence[Message]) -> list[list[Message]]:
    """Each message with the tool results that follow it."""
    rounds: list[list[Message]] = []
    for message in messages:
        if message.role == "tool" and rounds:
            rounds[-1].append(message)
        else:
            rounds.append([message])
    return rounds
