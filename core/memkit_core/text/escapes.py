"""Functions that read text as it was before JSON, Python, a URL, HTML or base64 encoded it."""

import base64
import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

from memkit_core.text.checks import well_formed
from memkit_core.text.spans import Span

_JSON_ESCAPE = re.compile(
    r"""\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\[nrt"'/\\]"""
)
# LlamaIndex writes a tool's result with Python's escapes, which JSON mostly lacks.
_PYTHON_ESCAPE = re.compile(_JSON_ESCAPE.pattern + r"|\\(?:x[0-9a-fA-F]{2}|U000[0-9a-fA-F]{5}|[bf])")
_WEB_ESCAPE = re.compile(
    r"(?i)%[2-7][0-9a-f]|%[cd][0-9a-f]%[89ab][0-9a-f]|%e[0-9a-f](?:%[89ab][0-9a-f]){2}"
    r"|(?-i:&(?:amp|lt|gt|quot|#39|#x27);)"
)
#: This is a gap after a word that is anything but one plain space.
_ODD_GAP = re.compile(r"[^\S\r\n](?<=\S.)(?:[^\S\r\n]++|(?<! ))")
_ODD_IN_ASCII = "  ", *"\t\v\f\x1c\x1d\x1e\x1f"
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_BASE64 = re.compile(r"(?:^|;base64,|(?<=\"))([A-Za-z0-9+/\r\n]{12,}+={0,2})")
#: A tool call's arguments may hold JSON in a JSON string. A stored message, and base64, add a layer each.
_TEXT_LAYERS, _STORED_LAYERS = 3, 5


def however_written(
    find: Callable[[str], Iterable[Span]], text: str, depth: int = _TEXT_LAYERS
) -> Iterator[Span]:
    """Yield the spans of the text where `find` matches, as it stands or without its escapes and padding."""
    yield from find(text)
    # Plain searches are far quicker than the pattern, and rule it out for most texts.
    if not text.isascii() or any(map(text.__contains__, _ODD_IN_ASCII)):
        yield from _once_replaced(find, text, _ODD_GAP, lambda _: " ")
    if not depth or not ("\\" in text or "%" in text or "&" in text):
        return
    # JSON is undone alone and first, since a "%41" inside it may be part of the value.
    escapes = _JSON_ESCAPE if _JSON_ESCAPE.search(text) else _WEB_ESCAPE
    yield from _once_replaced(partial(however_written, find, depth=depth - 1), text, escapes, _decoded)


def plainly_spaced(text: str) -> str:
    return _ODD_GAP.sub(" ", text)


def _once_replaced(
    find: Callable[[str], Iterable[Span]], text: str, pattern: re.Pattern[str], plain: Callable[[str], str]
) -> Iterator[Span]:
    """Yield the spans of the text where `find` matches after each match of a pattern is made `plain`."""
    offsets, shifts = [0], [0]

    def replace(match: re.Match[str]) -> str:
        new = plain(match[0])
        shifts.append(shifts[-1] + len(match[0]) - len(new))
        offsets.append(match.end() - shifts[-1])
        return new

    changed = pattern.sub(replace, text)
    for start, end in find(changed) if len(offsets) > 1 else ():
        yield start + shifts[bisect_right(offsets, start) - 1], end + shifts[bisect_right(offsets, end) - 1]


def unescaped(text: str) -> str:
    """Return the text with one layer of JSON's escapes undone."""
    return _JSON_ESCAPE.sub(lambda escape: _decoded(escape[0]), text)


def decodings(text: str, depth: int = _STORED_LAYERS) -> Iterator[str]:
    """Yield the text as it stands, and again after undoing each layer of escapes or of base64."""
    yield text
    if not depth:
        return
    plain = html.unescape(unquote(_PYTHON_ESCAPE.sub(lambda escape: _decoded(escape[0]), text)))
    if plain != text:
        yield from decodings(well_formed(plain), depth - 1)
        return
    for found in _BASE64.finditer(text):
        with suppress(ValueError):  # A picture is not text, and some matches are not base64 at all.
            yield from decodings(base64.b64decode(found[1]).decode(), depth - 1)


def _decoded(escape: str) -> str:
    if escape[0] != "\\":
        return unquote(escape) if escape[0] == "%" else html.unescape(escape)
    if escape[1] == "u":
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace")
    return chr(int(escape[2:], 16)) if escape[1] in "xU" else _CONTROLS.get(escape[1], escape[1])
