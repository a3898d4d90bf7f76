"""Finds passwords, API keys, card numbers and national ids."""

import re
from collections.abc import Iterator

from memkit_core.languages import knowledge

MASK = "[secret]"

_TOKENS = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        (?:sk|pk|rk)[-_](?=[\w-]*\d)[\w-]{16,} | (?:gh[pousr]|github_pat|hf|gsk|npm|whsec|shpat)_\w{20,}
        | glpat-[\w-]{16,} | xox[abeprs]-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{35} | LTAI\w{12,}
        | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}
        | -----BEGIN[ A-Z]*PRIVATE\ KEY-----[\s\S]*?(?:-----END[ A-Z]*KEY-----|\Z)
    )""",
    re.VERBOSE | re.ASCII,
)
_CREDENTIALS = re.compile(r"://[^\s:/@]{0,200}:([^\s/]{1,200})@|\b[Bb]earer +((?=\S{0,99}\d)[\w.~+/=-]{16,})")
_DIGITS = re.compile(
    r"(?<![0-9A-Za-z.])(?<!\d-)(?:\d{3}-\d\d-\d{4}|\d{17}[\dXxＸ]|\d{13,19}|\d{4}(?:[ -]\d{3,6}){2,4})"
    r"(?![0-9A-Za-z]|-\d)"
)
_ISSUERS = re.compile(r"(?:4\d|5[1-5]|2[2-7]|6[0245]|35)\d{14}|3[47]\d{13}|3[068]\d{12}|62\d{15,17}")
_RESIDENT_ID = re.compile(r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{3}[\dXxＸ]")
_CUE_REACH = 30


def mask(text: str) -> str:
    """The text with each secret replaced by a marker."""
    for start, end in reversed(secret_spans(text)):
        text = text[:start] + MASK + text[end:]
    return text


def secret_spans(text: str) -> list[tuple[int, int]]:
    """Where the secrets are: in order, and never overlapping."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(_candidates(text)):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _candidates(text: str) -> Iterator[tuple[int, int]]:
    yield from (match.span() for match in _TOKENS.finditer(text))
    if "://" in text or "earer " in text:
        yield from (match.span(match.lastindex or 0) for match in _CREDENTIALS.finditer(text))
    for match in _DIGITS.finditer(text):
        if _is_personal_number(match[0], text[max(0, match.start() - _CUE_REACH) : match.start()]):
            yield match.span()
    for language in knowledge("secrets").values():
        yield from language.announced(text)


def _is_personal_number(number: str, before: str) -> bool:
    if any(language.REFERENCE.search(before) for language in knowledge("secrets").values()):
        return False  # One order number in ten passes the card check.
    digits = re.sub("[ -]", "", number)
    if len(digits) == 9 or _RESIDENT_ID.fullmatch(digits):
        return True
    return bool(_ISSUERS.fullmatch("".join(str(int(d)) for d in digits if d.isdigit()))) and _luhn(digits)


def _luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + n % 2) for n, digit in enumerate(reversed(digits)) if digit.isdigit())
    return sum(value - 9 * (value > 9) for value in doubled) % 10 == 0
