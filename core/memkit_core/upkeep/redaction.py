"""What is left of a turn once a fact's words are taken out of it."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from memkit_core.facts.vocabulary import find, folded
from memkit_core.records.base import UNSTAMPED
from memkit_core.records.turns import Turn
from memkit_core.transcript.remnants import remnant_id
from memkit_core.upkeep.contents import mentions

ERASED = "[erased]"

Span = tuple[int, int]

_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)


def remnant(turn: Turn, values: Sequence[str], stated: Sequence[Span], kept: Sequence[Span]) -> Turn | None:
    """The turn without the values, or None if nothing else is in it.

    The spans that `stated` them go, or else their sentences, but never the words of a fact that is `kept`.
    """
    text = _without(turn.text, values, stated, kept)
    calls = tuple(replace(call, arguments=_without(call.arguments, values)) for call in turn.tool_calls)
    if not (calls or turn.tool_call_id or re.search(r"\w", text.replace(ERASED, ""))):
        return None
    return replace(
        turn,
        id=remnant_id(turn.id),
        text=text,
        tool_calls=calls,
        name=None if mentions([turn.name or ""], values) else turn.name,
        metadata=_in_json(turn.metadata, values),
        media=(),
        overflow="",
        unverified=None,
        recorded=UNSTAMPED,
    )


def _overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def _without(text: str, values: Sequence[str], stated: Sequence[Span] = (), kept: Sequence[Span] = ()) -> str:
    if not (stated or mentions([text], values)):
        return text
    if text.lstrip().startswith(("{", "[")):
        try:
            return json.dumps(_in_json(json.loads(text), values), ensure_ascii=False)
        except (ValueError, RecursionError):
            pass  # It is prose that opens with a bracket.
    found = list(places(text, values))
    cuts = [span for span in stated if not (_overlaps(span, kept) and _overlaps(span, found))]
    for sentence in _SENTENCE.finditer(text):
        span = sentence.span()
        if mentions([sentence[0]], values):
            inside = [place for place in found if _overlaps(place, [span])]
            cuts += inside if inside and _overlaps(span, [*stated, *kept]) else [span]
    pieces, end = [], 0
    for start, stop in sorted(cuts):
        if start >= end:
            pieces += [text[end:start], ERASED]
        end = max(end, stop)
    left = "".join([*pieces, text[end:]])
    # The value may be spelt in a way that has no place in the text, or lie across two sentences.
    return ERASED if mentions([left], values) else left


def _in_json(value: Any, values: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return {_without(key, values): _in_json(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_in_json(item, values) for item in value]
    if isinstance(value, str):
        return _without(value, values)
    return ERASED if value is not None and mentions([json.dumps(value)], values) else value


def places(text: str, values: Sequence[str]) -> Iterator[Span]:
    # Each character is folded alone, so that the offsets stay those of the text.
    lowered = "".join(low if len(low := folded(each)) == 1 else each for each in text)
    for value in values:
        start = 0
        while (at := find(value, lowered[start:])) >= 0:
            yield start + at, (start := start + at + len(value))
