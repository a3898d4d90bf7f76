"""Reads text as it was before JSON, a URL or HTML escaped it, and finds the way back."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote

Span = tuple[int, int]

_BACKSLASHED = re.compile(
    r"""\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\[nrt"'/\\]"""
)
_FOR_THE_WEB = re.compile(
    r"(?i)%[2-7][0-9a-f]|%[cd][0-9a-f]%[89ab][0-9a-f]|%e[0-9a-f](?:%[89ab][0-9a-f]){2}"
    r"|(?-i:&(?:amp|lt|gt|quot|#39|#x27);)"
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
#: JSON in a JSON string in a tool call's arguments.
_DEEPEST = 3


def however_escaped(
    find: Callable[[str], Iterable[Span]], text: str, depth: int = _DEEPEST
) -> Iterator[Span]:
    """What `find` finds in the text as it stands, and with each layer of escapes undone."""
    yield from find(text)
    if not depth or not ("\\" in text or "%" in text or "&" in text):
        return
    # JSON is undone alone and first, since a "%41" inside it may be part of the value.
    escapes = _BACKSLASHED if _BACKSLASHED.search(text) else _FOR_THE_WEB
    places, shifts = [0], [0]

    def undo(escape: re.Match[str]) -> str:
        plain = _plain(escape[0])
        shifts.append(shifts[-1] + len(escape[0]) - len(plain))
        places.append(escape.end() - shifts[-1])
        return plain

    plain = escapes.sub(undo, text)
    for start, end in however_escaped(find, plain, depth - 1) if len(places) > 1 else ():
        yield start + shifts[bisect_right(places, start) - 1], end + shifts[bisect_right(places, end) - 1]


def unescaped(text: str) -> str:
    """With one layer of JSON's escapes undone."""
    return _BACKSLASHED.sub(lambda escape: _plain(escape[0]), text)


def _plain(escape: str) -> str:
    if escape[0] != "\\":
        return unquote(escape) if escape[0] == "%" else html.unescape(escape)
    if escape[1] == "u":
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace")
    return _CONTROLS.get(escape[1], escape[1])
