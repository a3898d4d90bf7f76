"""Recalled turns as a model sees them: word for word, under their date, with speaker and marks."""

import json
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple, get_args
from zoneinfo import ZoneInfo

from memkit_core.packing.block import Bullet, Item, Section, indented
from memkit_core.packing.sizes import guess, guess_message
from memkit_core.recall.excerpt import excerpt
from memkit_core.records.turns import Message, Role, Spans, Turn
from memkit_core.text.indexable import indexable
from memkit_core.text.secrets import MASK, secret_spans

_PLAIN_NAME = re.compile(r"[^\W\d_][\w.'’·-]*(?: [\w.'’·-]+){0,4}")
_ROLE_WORD = re.compile(rf"(?:{'|'.join(get_args(Role))}|human|ai)\b", re.IGNORECASE)
_LONGEST_NAME = 64
_LONGEST_SPAN = 80
_MOST_SPANS = 4
_OPENING = 40


#: A label such as "withdrawn", and the parts of a text that it is about; none means all of it.
Flag = tuple[str, Spans]


class Setting(NamedTuple):
    """What the quotes from one log share."""

    zone: ZoneInfo
    query: str
    #: The shared space that they come from, or None for the user's own memory.
    shared: str | None
    #: Asked only of turns that are about to be shown.
    flags: Callable[[Turn], Sequence[Flag]]


class Quote(Item):
    __slots__ = ("_setting", "_text", "turn")

    def __init__(self, turn: Turn, score: float, setting: Setting) -> None:
        super().__init__(turn.id, score, guess_message(turn) if turn.tool_calls else guess(turn.text))
        self.turn = turn
        self._setting = setting
        self._text: str | None = None

    def heading(self) -> str:
        return f"{self.turn.at.astimezone(self._setting.zone).date()}:"

    def place(self) -> tuple[datetime, int]:
        return self.turn.at, self.turn.position

    def text(self) -> str:
        if self._text is None:
            self._text = indexable(self.turn)
        return self._text

    def line(self, text: str) -> str:
        turn, shared = self.turn, self._setting.shared
        marks = [f"shared: {quoted(shared)}"] if shared else []
        marks += _marks(turn, self._setting.flags(turn))
        # Marks stand before the colon, where the turn's own text cannot reach.
        label = f"{_speaker(turn)} [{'; '.join(marks)}]" if marks else _speaker(turn)
        return f"{label}: {indented(text)}"

    def excerpt(self, characters: int) -> str:
        return excerpt(self.text(), self._setting.query, characters) if characters > 0 else ""


def recalled(quotes: Sequence[Quote], shown: Sequence[Message]) -> Section:
    """The section of past turns, best first, less what the prompt shows and what is said twice."""
    ids = {message.id for message in shown}
    texts = {(message.role, message.text) for message in shown if message.text}
    fresh: dict[object, Quote] = {}
    repeats = []
    for quote in quotes:
        turn = quote.turn
        # The same words on another day may be other news.
        said = turn.role, turn.name, turn.text, turn.tool_calls, turn.at.date()
        if turn.id in ids or (turn.role, turn.text) in texts or fresh.setdefault(said, quote) is not quote:
            repeats.append(quote)
    return Section("turn", list(fresh.values()), repeats=repeats)


def cautions(shown: Sequence[Message], flags: Callable[[str], Sequence[Flag]]) -> Section:
    """What is wrong with the answers in a prompt's own history, where they stand unedited."""
    items = []
    for n, message in enumerate(shown, 1):
        if message.role == "assistant" and (marks := _marks(message, flags(message.id or ""))):
            text = f"{_span(message.text, 0, len(message.text), _OPENING)} [{'; '.join(marks)}]"
            items.append(Bullet(message.id or "", n / len(shown), "Answers in this conversation:", text))
    return Section("caution", items, share=0.3)


def quoted(text: str, longest: int = _LONGEST_SPAN) -> str:
    """Someone's words as one short, quoted piece of a line."""
    text = " ".join(text[: 4 * longest].split())
    return json.dumps(text if len(text) <= longest else f"{text[:longest]}…", ensure_ascii=False)


def _speaker(turn: Turn) -> str:
    if not turn.name:
        return turn.role
    name = turn.name
    if len(name) > _LONGEST_NAME or not _PLAIN_NAME.fullmatch(name) or _ROLE_WORD.match(name):
        return f"{turn.role} {quoted(name, _LONGEST_NAME)}"
    return name if turn.role == "user" else f"{turn.role} {name}"


def _marks(said: Turn | Message, flags: Sequence[Flag]) -> list[str]:
    flags = [*flags, ("unverified", said.unverified)] if said.unverified else flags
    marks = [_about(label, spans, said.text) for label, spans in dict.fromkeys(flags)]
    return marks + ["failed"] * said.failed + ["cut short"] * said.cut_short


def _about(label: str, spans: Spans, text: str) -> str:
    if not spans or len(spans) > _MOST_SPANS or sum(end - start for start, end in spans) >= len(text.strip()):
        return label
    return f"{label}: {', '.join(_span(text, start, end) for start, end in spans)}"


def _span(text: str, start: int, end: int, longest: int = _LONGEST_SPAN) -> str:
    """A part of a text, quoted. Secrets are sought in the whole, since their cue may lie outside it."""
    part = text[start:end]
    for first, last in reversed(secret_spans(text)):
        if first < end and start < last:
            part = part[: max(0, first - start)] + MASK + part[last - start :]
    return quoted(part, longest)
