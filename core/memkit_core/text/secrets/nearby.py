"""Secrets that stand near a cue, in whatever wording.

Wordings are endless, so the burden of proof is turned round: near a cue, a word that looks like a password
is taken for one, unless it is introduced as something else.
"""

import re
from collections.abc import Iterator

from memkit_core.text.escapes import Span
from memkit_core.text.secrets.cues import before, words
from memkit_core.text.secrets.looks import WORD, Look, is_label, is_syntax, look, trimmed
from memkit_core.text.secrets.offered import ends_clause, is_filler, value_at

#: How far a cue reaches, in characters: forwards, backwards, and to a login with its password.
_REACH, _REACH_BACK, _REACH_PAIR = 200, 80, 80
_SHORTEST, _SHORTEST_KEY = 6, 12
# Another field of a record, or a block of code, is no longer about the cue.
_OTHER_MATTER = re.compile(r"""["'],\s*["'][\w-]+["']:|["']\s*\}(?:[,\]\s]|$)|```[a-z]""")
_SENTENCE_END = re.compile(r"[.!?]\s+|[。！？]|\n+")
_LOGIN = re.compile(r"(?<![\w/.:@-])(?:[A-Za-z][\w.+-]{1,40}(?:@[\w-]+(?:\.[\w-]+)+)?|\d{5,12})\Z", re.ASCII)
_NO_NAME_HAS = re.compile(r"[!@#$%^&*]")


def reach(text: str, start: int) -> int:
    """Where the text that is about a cue ends."""
    end = min(len(text), start + _REACH)
    other = _OTHER_MATTER.search(text, start, end)
    return other.start() if other else end


def following(text: str, start: int, end: int, kind: str) -> Iterator[Span]:
    """The secrets that begin in this stretch after a cue. Past the next sentence, they must be offered."""
    stops = [stop.start() for stop in _SENTENCE_END.finditer(text, start, end)]
    near = stops[1] if len(stops) > 1 else end
    for word, span, seen in _candidates(text, start, end, kind):
        value = text[slice(*span)]
        if before("NAMES", text, span[0], 24):
            secret = seen == Look.RANDOM and bool(_NO_NAME_HAS.search(value))
        elif seen == Look.RANDOM:
            secret = True
        elif (is_label(value) and kind != "KEY") or words("UNIT").match(text, span[1]):
            secret = False
        elif seen == Look.NUMBER or kind == "KEY" or span[0] > near:
            offered = before("OFFERS", text, word.start(), 12) or text[span[0] - 1 : span[0]] in "\n\"'`"
            secret = bool(offered) and (span[0] <= near or ends_clause(text, span[1]))
        else:
            secret = True
        yield from [span] if secret else ()
    for again in words("AGAIN").finditer(text, start, near) if kind != "KEY" else ():
        if (found := value_at(text, again.end(), kind)) and ends_clause(text, found[1]):
            value = text[slice(*found)]
            # "It" may be anything, as in "I lost my password, it is annoying".
            vague = again[0][:2].lower() == "it" and kind != "PHRASE"
            if not (vague and value.islower() and (" " in value or words("DESCRIBES").fullmatch(value))):
                yield found


def preceding(text: str, read: int, cue: re.Match[str], kind: str) -> Iterator[Span]:
    """A value that comes first, as in "hunter2 is my password". Up to `read`, it must be named so."""
    naming = before("NAMING", text, cue.start())
    start = max(0, cue.start() - _REACH_BACK, 0 if naming else read)
    for word, span, seen in _candidates(text[start : cue.start()], 0, cue.start() - start, kind):
        first, last = start + span[0], start + span[1]
        if naming and first < naming.start() <= start + word.end():
            yield first, last
        elif seen == Look.RANDOM and _NO_NAME_HAS.search(text, first, last) and span[0] + (not start):
            yield first, last


def pairs(text: str, cue: re.Match[str] | None, read: int, end: int) -> Iterator[Span]:
    """The password that follows a login in a cue's sentence, as in "sign in as bob / hunter2"."""
    start = max(read, cue.start() - _REACH_PAIR) if cue else 0
    if cue:
        start = max([start, *(stop.end() for stop in _SENTENCE_END.finditer(text, start, cue.start()))])
        stop = _SENTENCE_END.search(text, cue.end() + 2, end)
        end = min(stop.start() + 1 if stop else end, cue.end() + _REACH_PAIR)
    for link in words("PAIRED").finditer(text, start, end):
        login = _LOGIN.search(text, max(start, link.start() - 60), link.start())
        if not login or link[0] == ": " or text.startswith("://", link.start()):
            continue
        if link[0].strip() in ("/", "／", "|", ":"):
            least = Look.NUMBER
        elif login.start() <= (cue.end() + 1 if cue else 0) or before("OFFERS|AS", text, login.start(), 12):
            # "Chrome and Firefox120" are products, where a login is seldom capitalised.
            least = Look.RANDOM if login[0].istitle() else Look.LIKELY
        else:
            continue
        if is_filler(login[0]) or (cue and login.start() < cue.end() and least != Look.NUMBER):
            continue
        span = value_at(text, link.end(), "PASSWORD", assigned=True, least=least)
        value = text[slice(*span)] if span else ""
        if span and len(value) >= _SHORTEST and not (is_label(value) or is_syntax(value)):
            yield span


def _candidates(text: str, start: int, end: int, kind: str) -> Iterator[tuple[re.Match[str], Span, Look]]:
    """The words that begin in a stretch and are neither plain nor code: each whole, trimmed and judged."""
    shortest = _SHORTEST_KEY if kind == "KEY" else _SHORTEST
    for word in WORD.finditer(text, start, end + 2 * _REACH):
        if word.start() >= end:
            return
        if len(word[0]) >= shortest:
            span = trimmed(text, *word.span())
            value = text[slice(*span)]
            if len(value) >= shortest and (seen := look(value)) >= Look.NUMBER and not is_syntax(value):
                yield word, span, seen
