"""The finding and masking of passwords, API keys, card numbers and national ids.

`secret_spans` joins three searches. `shapes` finds the secrets whose own form shows what they are.
`announced` finds those that a word such as "password" introduces: `cues` finds that word, and `after_cue`,
`near_cue` and `numbers` find its value, with `appearance` to rate how much a word looks like a secret.
`known_values` finds the repeats of values that are already known to be secret.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from memkit_core.text.escapes import however_written
from memkit_core.text.secrets.announced import announced_secrets
from memkit_core.text.secrets.known_values import KnownSecrets
from memkit_core.text.secrets.shapes import secrets_by_shape
from memkit_core.text.spans import Span

MASK = "[secret]"


def mask(text: str, known: Sequence[str] = ()) -> str:
    """Return the text with a marker in place of each secret that it holds, and of each `known` value."""
    return mask_spans(text, secret_spans(text, known))


def mask_values(value: Any, name: str = "", known: Sequence[str] = ()) -> Any:
    """Return a copy of a JSON value with its secrets masked. A key may show that its value is a secret."""
    if isinstance(value, dict):
        return {key: mask_values(item, key, known) for key, item in value.items()}
    if isinstance(value, list):
        return [mask_values(item, name, known) for item in value]
    label = f'"{name}": '
    text = f'{label}"{value}"' if isinstance(value, str) else f"{label}{value}"
    start = len(label) + isinstance(value, str)
    end = start + len(str(value))
    spans = [
        (max(a, start) - start, b - start) for a, b in secret_spans(text, known) if a < end and b > start
    ]
    return mask_spans(str(value), spans) if spans else value


def secret_spans(text: str, known: Sequence[str] = ()) -> list[Span]:
    """Return the spans of the secrets in a text, in order and never overlapping."""
    return merge_spans(
        [*however_written(_find_secrets, text), *(KnownSecrets(known).spans(text) if known else ())]
    )


def mask_spans(text: str, spans: Iterable[Span], filler: str = "", marker: str = MASK) -> str:
    """Return the text with a marker for each of these spans, or a `filler` for each of their characters."""
    pieces, done = list[str](), 0
    for start, end in spans:
        pieces += text[done:start], filler * (end - start) or marker
        done = end
    return "".join([*pieces, text[done:]])


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _find_secrets(text: str) -> Iterator[Span]:
    yield from secrets_by_shape(text)
    yield from announced_secrets(text)
