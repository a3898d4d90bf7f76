"""Finds passwords, API keys, card numbers and national ids."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any

from memkit_core.languages import knowledge

MASK = "[secret]"

Span = tuple[int, int]

_KEYS = re.compile(
    r"""(?<![\w-])(?:
        (?:sk|pk|rk)[-_](?=[\w-]{0,60}?[A-Z0-9][a-zA-Z]{0,3}\d[a-zA-Z0-9]{8})[\w-]{16,}
        | (?:gh[pousr]|github_pat|hf|gsk|npm|whsec|shpat)_(?=\w{0,99}\d)\w{20,}
        | glpat-[\w-]{16,} | xox[abeprs]-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{35} | LTAI\w{12,}
        | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}
    ) | -----BEGIN[ A-Z]{0,20}PRIVATE\ KEY-----[\s\S]*?(?:-----END[ A-Z]{0,20}KEY-----|\Z)""",
    re.VERBOSE | re.ASCII,
)
_KEY_SIGN = re.compile(r"[-_][\w-]{10}|A[KS]IA|AIza|LTAI|eyJ|KEY-", re.ASCII)
_CREDENTIALS = re.compile(
    r"""://[^\s:/@]{0,200}:([^\s/?]{1,200})@
    | [Bb]earer\ +((?=\S{0,99}\d)[\w.~+/=-]{16,}) | :\ Basic\ ([A-Za-z0-9+/=]{12,})
    | \ (?:-u|--user)\ [\w.@-]{1,99}:(\S{4,200}) | mysql\w{0,5}\ [^\n]{0,99}?(?<=\ )-p(\S{4,200})""",
    re.VERBOSE,
)
_LONG_NUMBER = re.compile(
    r"\d(?<![0-9A-Za-z]\d)(?<!\d[-.]\d)\d{2,18}(?:(?:[-.]|[^\S\n]{1,2})\d{2,8}){0,6}[XxＸ]?(?![0-9A-Za-z])"
)
_SOCIAL_SECURITY = re.compile(r"\d{3}-\d\d-\d{4}")
_ISSUERS = re.compile(r"(?:4\d|5[1-5]|2[2-7]|6[0245]|35)\d{14}|3[47]\d{13}|3[068]\d{12}|62\d{15,17}")
_RESIDENT_ID = re.compile(r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{3}[\dXx]")

# Between a name and its value in a form, a table, a config file or JSON.
_ASSIGNED = re.compile(r"""[\\"'*`\]]{0,3}[ \t]{0,9}(?:=>|:=|[:=：>|]|(?<= )[-–—](?= ))(?:\*\*)?\s{0,9}""")
_QUOTED = re.compile(r"""\\?["'`“‘「【]([^\n]{1,200}?)\\?["'`”’」】](?![A-Za-z0-9])""")
_WORD = re.compile(r"[!-~¡-ɏ０-９Ａ-Ｚａ-ｚ＠＃]{3,200}")
_LAST_WORD = re.compile(r"[!-~¡-ɏ]{3,200}$")
_NUMBER = re.compile(r"(?i)[a-z]{0,2} ?\d(?:[ -]?\d|[a-z](?=\d)){2,24}(?: ?[a-dx](?![a-z]))?")
_NOT_A_SECRET = re.compile(
    r"""(?x)^(?:\$\{|\$[A-Z_]+$|\$\d|\{|<|\[|%\(|%s$|\*+$|[~.]?/|https?:)  # templates, prices and paths
    | ^[a-z_][\w.]*[(\[](?:$|["'\w.]*[)\],]?$|["']) | ^[a-z_]+(?:\.[a-z_A-Z]+)+(?:$|\()  # code
    | ^[a-z_]+= | ^[\s,]
    | ^[\w.+-]+@[\w-]+\.[a-z]{2,}$ | ^\d{1,2}(?:[-~]\d{1,3})?(?:-[a-z]+)?$
    | (?i:^(?:sha|aes|rsa|md|base|utf|argon|pbkdf|oauth|hs|rs|wpa|ipv)-?\d+[\w:-]{0,8}$|^1password$)"""
)
_REACH = 40
#: How many digits each kind of announced number has.
_DIGITS = {"CODE": range(3, 9), "DOCUMENT": range(5, 25), "CARD": range(12, 25)}


def mask(text: str) -> str:
    """The text with each secret replaced by a marker."""
    for start, end in reversed(secret_spans(text)):
        text = text[:start] + MASK + text[end:]
    return text


def mask_values(value: Any, name: str = "") -> Any:
    """A copy of a JSON value with its secrets masked. A key may show that its value is one."""
    if isinstance(value, dict):
        return {key: mask_values(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [mask_values(item, name) for item in value]
    label = f"{name}: "
    masked = mask(labelled := f"{label}{value}")
    return value if masked == labelled else masked.removeprefix(label)


def secret_spans(text: str) -> list[Span]:
    """Where the secrets are: in order, and never overlapping."""
    merged: list[Span] = []
    for start, end in sorted(_candidates(text)):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


@cache
def _words(name: str, template: str = "{}") -> re.Pattern[str]:
    """One pattern for what any language calls this. People mix them: "api key 是 …"."""
    languages = knowledge("secrets").values()
    return re.compile(template.format("|".join(getattr(each, name) for each in languages)), re.I | re.X)


def _candidates(text: str) -> Iterator[Span]:
    # These patterns are slow to scan with, so plain searches first show where they could match.
    if _KEY_SIGN.search(text):
        yield from (match.span() for match in _KEYS.finditer(text))
    if any(sign in text for sign in ("://", "earer ", ": Basic ", "-u", "mysql")):
        yield from (match.span(match.lastindex or 0) for match in _CREDENTIALS.finditer(text))
    yield from filter(None, map(_personal_number, _LONG_NUMBER.finditer(text)))
    for cue in _cues(text):
        if cue.lastgroup in ("PASSWORD", "KEY"):
            yield from _passwords(text, cue, sure=cue.lastgroup == "PASSWORD")
        elif span := _number(text, cue, _DIGITS[cue.lastgroup or ""]):
            yield span


def _cues(text: str) -> Iterator[re.Match[str]]:
    lowered = text.replace("İ", "I").lower()  # Only that letter would change length.
    for stem in filter(lowered.__contains__, _stems(ascii_only=lowered.isascii())):
        at = lowered.find(stem)
        while at >= 0:
            near = _any_cue().finditer(text, max(0, at - 10), at + _REACH)
            yield from (cue for cue in near if cue.start() <= at < cue.end())
            at = lowered.find(stem, at + 1)


@cache
def _stems(*, ascii_only: bool) -> list[str]:
    stems = (stem for language in knowledge("secrets").values() for stem in language.STEMS)
    return [stem for stem in stems if stem.isascii() or not ascii_only]


@cache
def _any_cue() -> re.Pattern[str]:
    kinds = (f"(?P<{name}>{_words(name).pattern})" for name in ("PASSWORD", "KEY", *_DIGITS))
    return re.compile("|".join(kinds), re.I | re.X)


def _personal_number(match: re.Match[str]) -> Span | None:
    """A card or an id that is known by its shape. An expiry date or a code may follow it."""
    if len(match[0]) < 11 or _before("REFERENCE", match.string, match.start()):
        return None  # One order number in ten passes the card check.
    digits = ""
    for group in re.finditer(r"\w+", match[0]):
        digits += unicodedata.normalize("NFKC", group[0])
        if _RESIDENT_ID.fullmatch(digits) or (_ISSUERS.fullmatch(digits) and _luhn(digits)):
            return match.start(), match.start() + group.end()
    return match.span() if _SOCIAL_SECURITY.fullmatch(match[0]) else None


def _luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + n % 2) for n, digit in enumerate(reversed(digits)))
    return sum(value - 9 * (value > 9) for value in doubled) % 10 == 0


def _number(text: str, cue: re.Match[str], digits: range) -> Span | None:
    start = _words("NUMBERED", "(?:{})?").match(text, cue.end()).end()  # type: ignore[union-attr]
    link = _ASSIGNED.match(text, start) or _words("LINK").match(text, start)
    start = link.end() if link else start
    start += text[start : start + 1] in (" ", '"', "'")
    number = _NUMBER.match(text, start)
    if (
        not number
        or sum(map(str.isdigit, number[0])) not in digits
        or _words("UNIT").match(text, number.end())
    ):
        return None
    return (
        number.span()
        if link or digits.start > 3 or not _words("WORD_FOLLOWS").match(text, number.end())
        else None
    )


def _passwords(text: str, cue: re.Match[str], *, sure: bool) -> Iterator[Span]:
    """The values beside a cue. One that is not `sure`, such as "token", needs a value that looks the part."""
    naming = _before("NAMING", text, cue.start())
    word = naming and _LAST_WORD.search(text, max(0, naming.start() - 200), naming.start())
    if word and _looks_secret(word[0], sure):
        yield word.span()
    assigned = _ASSIGNED.match(text, cue.end())
    link = assigned or _words("LINK").match(text, cue.end())
    start = link.end() if link else cue.end() + (text[cue.end() : cue.end() + 1] == " ")
    offered = sure and link and (assigned or _words("IS", "(?:{})$").search(link[0]))
    span = _value(text, start, sure=sure, linked=bool(link), offered=bool(offered))
    for _ in range(5):
        if not span:
            return
        yield span
        another = _words("ANOTHER").match(text, span[1])
        span = another and _value(text, another.end(), sure=sure, linked=False, offered=False)


def _value(text: str, start: int, *, sure: bool, linked: bool, offered: bool) -> Span | None:
    if quoted := _QUOTED.match(text, start):
        real = not _NOT_A_SECRET.search(quoted[1]) and (_looks_secret(quoted[1], sure) or (sure and linked))
        return quoted.span(1) if real else None
    match = _WORD.match(text, start)
    word = match[0].partition("</")[0].rstrip(".,;?)\"'\\") if match else ""
    if _NOT_A_SECRET.search(word) or _words("UNIT").match(text, start + len(word)):
        return None
    if _looks_secret(word, sure) or (sure and linked and word.isdigit() and len(word) > 3):
        return start, start + len(word)
    # Plain words are the password only when offered as one, and they are no remark on it.
    phrase = _words("PHRASE").match(text, start) if offered else None
    if phrase and " " in phrase[0] and _ASSIGNED.search(text[max(0, start - 3) : start]):
        return None  # A heading and its text, as in "Passwords: change them often".
    remarks = [bool(_words("REMARK").fullmatch(part)) for part in phrase[0].split()] if phrase else []
    return phrase.span() if phrase and (not any(remarks) or (len(remarks) > 3 and sum(remarks) < 2)) else None


def _looks_secret(word: str, sure: bool) -> bool:
    if len(word) < (6 if sure else 8) or _NOT_A_SECRET.search(word):
        return False
    mixed = re.search(r"\d", word) and re.search(r"[^\W\d_]", word)
    return bool(
        mixed or (sure and (word.isdigit() or re.search(r"[!@#$%^&*+]\w|[a-z][A-Z].*[a-z][A-Z]", word)))
    )


def _before(name: str, text: str, position: int) -> re.Match[str] | None:
    return _words(name, "(?:{})$").search(text, max(0, position - _REACH), position)
