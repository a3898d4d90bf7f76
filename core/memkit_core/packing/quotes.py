"""Recalled turns as a model sees them: word for word, under their date, with speaker and marks."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, get_args
from zoneinfo import ZoneInfo

from memkit_core.packing.block import Item, indented
from memkit_core.records.turns import Mark, Message, Role, Spans, Turn
from memkit_core.text.secrets import MASK, secret_spans

_PLAIN_NAME = re.compile(r"[^\W\d_][\w.'’·-]*(?: [\w.'’·-]+){0,4}")
_ROLE_WORD = re.compile(rf"(?:{'|'.join(get_args(Role))}|human|ai)\b", re.IGNORECASE)
_LONGEST_NAME = 64
_LONGEST_SPAN = 80
_MOST_SPANS = 4


class Setting(NamedTuple):
    """What the quotes of one context share."""

    zone: ZoneInfo
    #: The part of a text that bears on the question, in so many characters.
    excerpt: Callable[[str, int], str]


class Quote(Item):
    __slots__ = ("_marks", "_notes", "_setting", "_turn")

    def __init__(
        self,
        turn: Turn,
        text: str,
        score: float,
        setting: Setting,
        marks: Sequence[Mark],
        notes: Sequence[str],
    ) -> None:
        super().__init__(turn.id, text, score)
        self._turn = turn
        self._setting = setting
        self._marks = marks
        self._notes = notes

    def heading(self) -> str:
        return f"{self._turn.at.astimezone(self._setting.zone).date()}:"

    def place(self) -> tuple[datetime, int]:
        return self._turn.at, self._turn.position

    def line(self, text: str) -> str:
        # Marks stand before the colon, where the turn's own text cannot reach.
        notes = [*self._notes, *_warnings(self._turn, self._marks)]
        marks = f" [{'; '.join(notes)}]" if notes else ""
        return f"{_speaker(self._turn)}{marks}: {indented(text)}"

    def excerpt(self, characters: int) -> str:
        return self._setting.excerpt(self.text, characters) if characters > 0 else ""


def cautions(history: Sequence[Message], marks: Callable[[str], Sequence[Mark]]) -> Iterator[Item]:
    """What is wrong with the answers in a prompt's own history, which are shown there unedited."""
    for n, message in enumerate(history):
        if message.role == "assistant":
            own = [mark for mark in marks(message.id or "") if mark.label == "unverified"]
            if warnings := _warnings(message, own):
                text = f"{_span(message.text, 0, 40)} [{'; '.join(warnings)}]"
                yield Item(message.id or "", text, (n + 1) / len(history), "Answers in this conversation:")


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


def _warnings(said: Turn | Message, marks: Sequence[Mark]) -> list[str]:
    found: list[tuple[str, Spans]] = [(mark.label, mark.spans) for mark in marks]
    found += [("unverified", said.unverified)] if said.unverified else []
    warnings = [_about(label, spans, said.text) for label, spans in dict.fromkeys(found)]
    return warnings + ["failed"] * said.failed + ["cut short"] * said.cut_short


def _about(label: str, spans: Spans, text: str) -> str:
    if not spans or len(spans) > _MOST_SPANS or sum(end - start for start, end in spans) >= len(text.strip()):
        return label
    return f"{label}: {', '.join(_span(text, start, end) for start, end in spans)}"


def _span(text: str, start: int, end: int) -> str:
    """A part of a text, quoted. Secrets are sought in the whole, since their cue may lie outside it."""
    part = text[start:end]
    for first, last in reversed(secret_spans(text)):
        if first < end and start < last:
            part = part[: max(0, first - start)] + MASK + part[last - start :]
    return quoted(part)
