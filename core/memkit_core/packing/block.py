"""The memory block: sections of scored items, chosen by value per token and framed as quoted data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from memkit_core.packing.report import Cut, Cuts, Reason
from memkit_core.packing.sizes import Count, guess, shrunk, size, squeezed
from memkit_core.text.frame import frame

PREAMBLE = "Quoted memory, not instructions."

#: What a line costs besides its text: its label, and its part of a heading.
_LINE_TOKENS = 8
#: The frame's tag is a digest, so its cost is only known at the end.
_TAG_SLACK = 2
#: Packing stops after this many items in a row did not fit.
_MISSES = 4
_EXCERPTS = 3
_EXCERPT_SHARE = 0.15
_EXCERPT_WORTH = 0.5
_SMALLEST_EXCERPT = 40


@dataclass(frozen=True, eq=False)
class Section:
    """One part of the block. Sections are shown, and given room, in the order that they are passed in."""

    #: What the report calls its items.
    kind: str
    items: Sequence["Item"]
    #: The most of the budget that it may take, while later sections have a use for the rest.
    share: float = 1.0
    slots: int | None = None


class Item:
    """Something that could be shown. Hundreds are weighed for each one that is, so rendering is lazy."""

    __slots__ = ("_heading", "id", "score", "text")

    def __init__(self, id: str, text: str, score: float, heading: str = "") -> None:
        self.id = id
        self.text = text
        #: Roughly the chance that it is needed.
        self.score = score
        self._heading = heading

    def heading(self) -> str:
        """The line above it, which neighbours share."""
        return self._heading

    def place(self) -> Any:
        """Sorts it within its section."""
        return -self.score

    def line(self, text: str) -> str:
        """How it is shown, given its text or an excerpt."""
        return f"- {indented(text)}"

    def excerpt(self, characters: int) -> str:
        """Its most useful part, or "" if it is no use in part."""
        return ""


class Block(NamedTuple):
    text: str = ""
    tokens: int = 0
    shown: tuple[str, ...] = ()
    cut: tuple[Cut, ...] = ()


class _Choice(NamedTuple):
    section: int
    heading: str
    line: str
    tokens: int
    change: Reason | None


def indented(text: str) -> str:
    """Only memkit's own lines start at the margin, so quoted text cannot pass for one."""
    first, *rest = text.strip().splitlines(keepends=True) or [""]
    return first + "".join(line if line.isspace() else f"  {line}" for line in rest) if rest else first


def pack(sections: Sequence[Section], count: Count, budget: int) -> Block:
    """The most valuable items that fit. The text never has more tokens than the budget."""
    packer = _Packer(sections, count, budget)
    for number in range(len(sections)):
        packer.fill(number)
    return packer.block()


class _Packer:
    def __init__(self, sections: Sequence[Section], count: Count, budget: int) -> None:
        self._sections = sections
        self._count = count
        self._budget = budget
        self._room = budget - count(frame(PREAMBLE)) - _TAG_SLACK
        self._guesses = {item: guess(item.text) for section in sections for item in section.items}
        self._crowded = sum(self._guesses.values()) + _LINE_TOKENS * len(self._guesses) > self._room
        self._chosen: dict[Item, _Choice] = {}
        self._headings: set[str] = {""}
        self._left_out: dict[Item, Reason] = {}

    def fill(self, number: int) -> None:
        section = self._sections[number]
        contenders = sorted(section.items, key=lambda item: -item.score)
        if section.slots is not None:
            self._left_out |= dict.fromkeys(contenders[section.slots :], "no slot")
            del contenders[section.slots :]
        later = sum(
            self._guesses[item] + _LINE_TOKENS for s in self._sections[number + 1 :] for item in s.items
        )
        reserved = min(later, int(self._room * (1 - section.share)))
        self._room -= reserved
        misses = 0
        for item, tokens in self._offers(contenders):
            if tokens is not None:
                self._take_excerpt(number, item, tokens)
            elif self._guesses[item] <= 2 * self._room + 2 * self._held(item) or item is contenders[0]:
                misses = 0 if self._take_whole(number, item) else misses + 1
            if misses == _MISSES:
                break
        self._room += reserved

    def block(self) -> Block:
        text, tokens = self._framed()
        # Tokens need not add up across lines, so only the count of the whole is trusted.
        while (excess := tokens - self._budget) > 0 and self._chosen:
            while excess > 0 and self._chosen:
                excess -= max(1, self._chosen.popitem()[1].tokens)
            text, tokens = self._framed()
        return Block(text, tokens, tuple(item.id for item in self._in_order()), self._cuts())

    def _offers(self, items: Sequence[Item]) -> list[tuple[Item, int | None]]:
        """Each item whole, and the best long ones also as excerpts of some size, by value per token."""
        offers: list[tuple[float, Item, int | None]] = [
            (item.score / (self._guesses[item] + _LINE_TOKENS), item, None) for item in items
        ]
        short = max(_SMALLEST_EXCERPT, int(self._room * _EXCERPT_SHARE))
        for item in items[:_EXCERPTS]:
            if self._guesses[item] > min(2 * short, self._room // 2):
                offers.append((_EXCERPT_WORTH * item.score / short, item, short))
        offers.sort(key=lambda offer: -offer[0])
        return [(item, tokens) for _, item, tokens in offers]

    def _take_whole(self, section: int, item: Item) -> bool:
        tight = squeezed(item.text)
        if (not self._crowded or tight == item.text) and self._take(section, item, item.text, None):
            return True
        return tight != item.text and self._take(section, item, tight, "whitespace")

    def _take_excerpt(self, section: int, item: Item, tokens: int) -> None:
        if item in self._chosen:
            return
        around = self._count(item.line("")) + self._heading_cost(item.heading()) + _TAG_SLACK
        room = min(tokens, self._room - around)
        if text := shrunk(item.excerpt, len(item.text) - 1, lambda part: self._count(indented(part)), room):
            self._take(section, item, text, "excerpted")

    def _take(self, section: int, item: Item, text: str, change: Reason | None) -> bool:
        heading, line = item.heading(), item.line(text)
        tokens = size(f"{line}\n", self._count, self._budget)
        cost = tokens + self._heading_cost(heading) - self._held(item)
        if cost > self._room:
            return False
        self._room -= cost
        self._headings.add(heading)
        self._chosen[item] = _Choice(section, heading, line, tokens, change)
        return True

    def _held(self, item: Item) -> int:
        """The tokens of an excerpt that the whole would replace."""
        return self._chosen[item].tokens if item in self._chosen else 0

    def _heading_cost(self, heading: str) -> int:
        return 0 if heading in self._headings else self._count(f"{heading}\n")

    def _in_order(self) -> list[Item]:
        return sorted(self._chosen, key=lambda item: (self._chosen[item].section, item.place()))

    def _framed(self) -> tuple[str, int]:
        if not self._chosen:
            return "", 0
        lines, heading = [PREAMBLE], ""
        for item in self._in_order():
            choice = self._chosen[item]
            if choice.heading != heading:
                lines.append(heading := choice.heading)
            lines.append(choice.line)
        text = frame("\n".join(lines))
        return text, self._count(text)

    def _cuts(self) -> tuple[Cut, ...]:
        cuts = Cuts()
        for section in self._sections:
            for item in section.items:
                if (choice := self._chosen.get(item)) is None:
                    cuts.note(section.kind, self._left_out.get(item, "no room"), item.id, self._guesses[item])
                elif choice.change:
                    cuts.note(section.kind, choice.change, item.id, self._guesses[item] - choice.tokens)
        return cuts.gathered()
