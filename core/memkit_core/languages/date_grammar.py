"""The form in which a language lists its date phrases."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from memkit_core.languages.periods import When

#: How far before a phrase its modifiers and its context are looked for, in characters.
REACH = 48

Match = re.Match[str]


class Speaker(NamedTuple):
    today: date
    southern: bool


Read = Callable[[Match, Speaker], When | None]
Modify = Callable[[Match, When, Speaker], When | None]
Test = Callable[[Match], object]


class Phrase(NamedTuple):
    cues: frozenset[str]
    pattern: re.Pattern[str]
    read: Read
    alone: Test


class Modifier(NamedTuple):
    cues: frozenset[str]
    pattern: re.Pattern[str]
    modify: Modify
    leads: bool


def pattern(source: str) -> re.Pattern[str]:
    """Case is ignored, and a Chinese character ends an English word."""
    return re.compile(source, re.IGNORECASE | re.ASCII)


def preceding(ending: re.Pattern[str], text: str, position: int) -> Match | None:
    """The match of a pattern that ends in `\\Z`, just before this position."""
    return ending.search(text, max(0, position - REACH), position)


def after(words: str) -> Test:
    """A test of whether a match comes straight after these words."""
    ending = pattern(rf"(?:{words})\Z")
    return lambda match: preceding(ending, match.string, match.start())


def before(words: str) -> Test:
    """A test of whether a match comes straight before these words."""
    opening = pattern(words)
    return lambda match: opening.match(match.string, match.end())


@dataclass
class Grammar:
    """A language's phrases ("May"), their modifiers ("the end of") and the words that join them."""

    #: Splits a text into the words or characters among which cues are looked for.
    words: Callable[[str], list[str]]
    #: What may stand between "May" and "last year".
    nesting: re.Pattern[str]
    #: What joins the ends of a range. The group `weak` ("and") needs an `opening` or a `closing`.
    until: re.Pattern[str]
    opening: re.Pattern[str]
    closing: re.Pattern[str]
    #: Context that makes a phrase a habit or a name: "every", "Black".
    not_after: re.Pattern[str]
    #: Context, in the groups `before` and `after`, that makes a phrase a limit: "since".
    side_ahead: re.Pattern[str]
    side_behind: re.Pattern[str]
    #: Signs of tense, in the groups `past` and `future`. Any other match hides the signs beyond it.
    tense: re.Pattern[str]
    cues: set[str] = field(default_factory=set)
    phrases: list[Phrase] = field(default_factory=list)
    modifiers: list[Modifier] = field(default_factory=list)

    def phrase(self, cues: str, source: str, alone: Test = bool) -> Callable[[Read], Read]:
        """Add a phrase, which is looked for only in texts that have one of its cues.

        One that fails the test `alone` counts only as part of something longer: "May" in "last May".
        """

        def add(read: Read) -> Read:
            self.cues.update(cues.split())
            self.phrases.append(Phrase(frozenset(cues.split()), pattern(source), read, alone))
            return read

        return add

    def modifier(self, cues: str, source: str, *, leads: bool) -> Callable[[Modify], Modify]:
        """Add words that change the phrase that they lead or follow."""

        def add(modify: Modify) -> Modify:
            compiled = pattern(rf"(?:{source})\Z" if leads else source)
            self.modifiers.append(Modifier(frozenset(cues.split()), compiled, modify, leads))
            return modify

        return add
