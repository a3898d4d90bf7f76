"""The ids, amounts, dates and addresses in a text, and their comparison whatever their spelling."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from memkit_core.language import LANGUAGES, Language
from memkit_core.language.cues import NUMBERS
from memkit_core.language.notation import EMAIL
from memkit_core.text.dates import find_dates
from memkit_core.text.normalize import narrowed
from memkit_core.text.units import MeasureUnit, is_money, unit_around, unit_named

ValueKind = Literal["id", "phone", "email", "url", "date", "time", "amount", "quantity"]

#: Text without a digit or a sign of an address has no value, unless one is written in words.
MAY_HOLD_A_VALUE = re.compile(r"[\d@]|//|www\.")

_SHORTEST_PHONE = 7
_TAKEN = "\0"
_LATIN = [language for language in LANGUAGES if language.is_latin]
#: In "120，300" the comma parts two numbers, as an ASCII comma would not.
_CHINESE_PUNCTUATION = "，；：！？（）—–"
_RANGE_WORDS = {word for language in LANGUAGES for word in language.numbers.RANGE.split()}

_ADDRESS = re.compile(
    rf"(?<![\w.+-])(?:(?P<email>{EMAIL})"
    r"|(?:https?://|www\.)[\w/.:?=&%#~+@-]{2,500}(?<![.:?]))",
    re.ASCII,
)
_TIMESTAMP = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)?", re.ASCII
)
_TOKEN = re.compile(r"#?[A-Za-z0-9]+(?:[_-][A-Za-z0-9]+)*")
# 50mg, 6000mAh, 20MP, 3rd, 10am, 5-star, 2x, 100K and mid-2024 are numbers with a word attached.
_WORDED_NUMBER = re.compile(
    r"(?:[a-z]+-)?\d+(?:-\d+)*(?:[a-z]{0,8}|-[A-Za-z]{2,}|[AP]M|[KGMT]B|K)"
    r"(?:-[A-Za-z]+|-\d+[a-z]+)*|\d+h\d+m?|\d{3,4}[A-Z]|\dL|\d\d?[A-Z]{2}|\d+(?=.?.?[a-z])[A-Za-z]{2,4}"
)
_COLOUR_OR_TAG = re.compile(r"#(?:[0-9A-Fa-f]{3}){1,2}|.*[A-Za-z]{4}.*")
_PHONE = re.compile(
    r"(?<![\d.,])(?:\+\d{1,3}[ -]?)?(?:\(\d{2,4}\)[ -]?)?"
    r"(?:\d{3}\.\d{3}\.\d{4}|\d{1,12}(?:[ -]\d{2,12}){0,5})"
    r"(?![\d:]|[.,]\d)",
    re.ASCII,
)
_NOT_A_PHONE = re.compile(
    r"\d{4}-\d\d?-\d\d?|\d\d?-\d\d?-\d{4}|[1-9]\d*0-[1-9]\d*0|[12]\d{3}[ -][12]\d{3}|\d+"
)
_DAY_TO_DAY = re.compile(r"(?<=\d)(?<!\d{3}) ?[-–] ?(?=\d\d?(?!\d))")
# The 5 of "GPT-3.5" belongs to the id before it.
_NUMBER = re.compile(r"(?<!\0\.)(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d+)(?:\.\d+)?", re.ASCII)


class Value(Struct, frozen=True, gc=False):
    """An id, an address, a date, a time or a number, with its span in a text."""

    kind: ValueKind
    start: int
    end: int
    #: These are the letters and digits of an id or an address, or of a number that could be an id.
    code: str = ""
    number: float | None = None
    unit: MeasureUnit | None = None
    #: This is the place of a number's last significant digit, such as 100 for "1,200".
    precision: float = 1
    #: These are the minutes after midnight that a time may mean, or a date's first and last ordinal.
    moments: tuple[int, ...] = ()
    #: The value is a date without its year, a card's last digits, or a number in words.
    partial: bool = False
    #: The value is a date that counts from the day of speaking, such as "last Friday".
    relative: bool = False
    #: The value is an id that is introduced as one, by "#" or by a word such as "order".
    announced: bool = False


def find_values(text: str, now: datetime) -> list[Value]:
    """Return the values in a text, in order. Relative dates count from `now`."""
    text = rest = narrowed(text, keep=_CHINESE_PUNCTUATION)
    found: list[Value] = []
    codes = (_addresses, _timestamps, _ids, _phones) if MAY_HOLD_A_VALUE.search(text) else ()
    for scan in (*codes, _times, _dates, _numbers):
        for value in list(scan(rest, text, now)):
            found.append(value)
            rest = rest[: value.start] + _TAKEN * (value.end - value.start) + rest[value.end :]
    found = _join_durations(sorted(found, key=lambda value: value.start), text)
    for n, (low, high) in enumerate(pairwise(found)):
        if is_range(text, low, high) and low.number is not None and high.number is not None:
            measured = low if low.unit else high
            found[n : n + 2] = [
                v if v.unit else replace(v, kind=measured.kind, unit=measured.unit) for v in (low, high)
            ]
    return found


def is_range(text: str, low: Value, high: Value) -> bool:
    """Tell whether two values in a row are the ends of a range, and so share their unit and their label."""
    return text[low.end : high.start].strip() in _RANGE_WORDS


def range_ends(value: Value, text: str) -> list[Value]:
    """Split a range such as "August 15-18" into its two days, and leave any other value whole."""
    dash = value.kind == "date" and not value.relative and _DAY_TO_DAY.search(text, value.start, value.end)
    if not dash or value.moments[0] == value.moments[1]:
        return [value]
    first, last = value.moments
    return [
        replace(value, end=dash.start(), moments=(first, first)),
        replace(value, start=dash.end(), moments=(last, last)),
    ]


def plain_number(text: str) -> Value | None:
    """Return the value of a text that is one bare number, as most fields of a record are."""
    digits = text.removeprefix("-")
    return _from_digits(digits, 0, len(text)) if _NUMBER.fullmatch(digits) else None


def comparable(stated: Value, known: Value) -> bool:
    """Tell whether two values are the same sort of thing, so that one could confirm or refute the other."""
    if stated.number is None or known.number is None:
        kinds = {
            "phone" if len(v.code) >= _SHORTEST_PHONE and v.code.isdigit() else v.kind
            for v in (stated, known)
        }
        return stated.kind == known.kind or len(kinds) == 1
    return not (stated.unit and known.unit) or stated.unit.converts_to(known.unit)


def in_unit_of(stated: Value, known: Value) -> float:
    """Return the known number, converted to the unit of the stated one."""
    scale = known.unit.size / stated.unit.size if stated.unit and known.unit else 1
    return (known.number or 0) * scale


def same(stated: Value, known: Value) -> bool:
    """Tell whether the stated value equals the known one, allowing for other units and spellings."""
    if stated.number is not None and known.number is not None:
        return comparable(stated, known) and math.isclose(
            stated.number, in_unit_of(stated, known), rel_tol=1e-15, abs_tol=1e-6
        )
    if stated.code and known.code:
        return not (stated.unit or known.unit) and _same_code(stated, known)
    if stated.kind != known.kind or not stated.moments:
        return False
    return _same_date(stated, known) if stated.kind == "date" else bool({*stated.moments} & {*known.moments})


def _same_code(stated: Value, known: Value) -> bool:
    claimed, recorded = stated.code, known.code
    if claimed == recorded or ((stated.partial or stated.kind == "date") and recorded.endswith(claimed)):
        return True
    if stated.kind == "url":
        return recorded.startswith(claimed + "/")
    if not claimed.isdigit():
        return stated.kind == "id" and len(claimed) > 4 and recorded.endswith(claimed)
    if not recorded.isdigit():
        return known.kind == "id" and claimed in re.findall(r"\d{3,}", recorded)
    # A phone number matches with or without its country code or its extension.
    short, long = sorted([claimed.lstrip("0"), recorded.lstrip("0")], key=len)
    extended = known.kind == "phone" and len(recorded) - len(claimed) > 2 and claimed in recorded
    return (
        len(short) >= _SHORTEST_PHONE
        and "phone" in (stated.kind, known.kind)
        and (long.endswith(short) or extended)
    )


def _same_date(stated: Value, known: Value) -> bool:
    claimed, recorded = ([date.fromordinal(day) for day in value.moments] for value in (stated, known))
    if claimed[0] <= recorded[1] and recorded[0] <= claimed[1]:
        return claimed[0] != claimed[1] or claimed[0] in recorded or (recorded[1] - recorded[0]).days < 7
    if not (stated.partial or known.partial):
        return False
    (first, last), (since, until) = ([(day.month, day.day) for day in days] for days in (claimed, recorded))
    return first <= since <= until <= last or (first == last and first in (since, until))


def _join_durations(values: list[Value], text: str) -> list[Value]:
    """Return the values, with a pair such as "5 hours 30 minutes" joined into one."""
    found = values[:1]
    for value in values[1:]:
        last = found[-1]
        hours = last.unit == unit_named("hour") and value.unit in (unit_named("minute"), unit_named("m"))
        if hours and text[last.end : value.start].strip() in ("", "and"):
            minutes = (last.number or 0) * 60 + (value.number or 0)
            found[-1] = Value("quantity", last.start, value.end, number=minutes, unit=unit_named("minute"))
        else:
            found.append(value)
    return found


def _addresses(rest: str, text: str, now: datetime) -> Iterator[Value]:
    for match in _ADDRESS.finditer(rest):
        code = re.sub(r"^(?:https?://)?(?:www\.)?", "", match[0].lower()).rstrip("/")
        yield Value("email" if match["email"] else "url", *match.span(), code)


def _timestamps(rest: str, text: str, now: datetime) -> Iterator[Value]:
    """Yield the date and the time of each timestamp, to match both as written and in the user's zone."""
    for match in _TIMESTAMP.finditer(rest):
        try:
            written = datetime.fromisoformat(match[0])
            moments = [written, written.astimezone(now.tzinfo) if written.tzinfo else written]
        except (ValueError, OverflowError):
            continue
        days = sorted(moment.toordinal() for moment in moments)
        yield Value("date", match.start(), match.start() + 10, moments=tuple(days))
        minutes = tuple(moment.hour * 60 + moment.minute for moment in moments)
        yield Value("time", match.start() + 10, match.end(), moments=minutes)


def _ids(rest: str, text: str, now: datetime) -> Iterator[Value]:
    for match in _TOKEN.finditer(rest):
        token = match[0]
        if not token.isalpha() and re.search(r"\d", token) and not _WORDED_NUMBER.fullmatch(token):
            if re.fullmatch(r"#\d\d?", token) or _is_amount(token):
                continue
            has_hash = token[0] == "#" and not _COLOUR_OR_TAG.fullmatch(token)
            announced = has_hash or NUMBERS.REFERENCE.before(text, match.start())
            yield Value("id", *match.span(), re.sub(r"[#_-]", "", token).lower(), announced=bool(announced))


def _is_amount(token: str) -> bool:
    """Tell whether a token is an amount such as "USD120" or "120CHF", rather than an id."""
    parts = re.fullmatch(r"([A-Za-z]{3})\d{1,6}|\d+([A-Za-z]{3})", token)
    return bool(parts and is_money(unit_named(parts[1] or parts[2])))


def _phones(rest: str, text: str, now: datetime) -> Iterator[Value]:
    for match in _PHONE.finditer(rest):
        digits = re.sub(r"\D", "", match[0])
        if len(digits) >= _SHORTEST_PHONE and not _NOT_A_PHONE.fullmatch(match[0]):
            announced = NUMBERS.REFERENCE.before(text, match.start())
            yield Value("id" if announced else "phone", *match.span(), digits, announced=bool(announced))


def _times(rest: str, text: str, now: datetime) -> Iterator[Value]:
    found = [time for language in _languages(rest) for time in language.numbers.times(rest)]
    reached = 0
    for start, end, minutes, certain in sorted(found, key=lambda time: (time[0], -time[1])):
        if start >= reached:
            reached = end
            moments = (minutes,) if certain else (minutes, (minutes + 720) % 1440)
            yield Value("time", start, end, moments=moments)


def _dates(rest: str, text: str, now: datetime) -> Iterator[Value]:
    for found in find_dates(rest, now):
        # What reads as a year may be the last digits of a card or a phone, so it keeps them as its code.
        code = written if (written := rest[found.start : found.end]).isdigit() else ""
        if not (code and NUMBERS.REFERENCE.before(text, found.start)):
            no_year = not (found.relative or found.year_stated)
            days = found.first.toordinal(), found.last.toordinal()
            span = found.start, found.end
            yield Value("date", *span, code, moments=days, partial=no_year, relative=found.relative)


def _numbers(rest: str, text: str, now: datetime) -> Iterator[Value]:
    for match in _NUMBER.finditer(rest):
        value = _from_digits(match[0], *match.span())
        ending = len(value.code) >= 3 and bool(NUMBERS.LAST_DIGITS.before(text, value.start))
        measured = _with_unit(value, rest)
        may_be_id = len(value.code) >= 2 and not measured.unit
        if ending or (may_be_id and NUMBERS.REFERENCE.before(text, value.start)):
            measured = Value("id", *match.span(), value.code, partial=ending, announced=True)
        yield measured
    for language in _languages(rest):
        for start, end, number in language.numbers.spelled(rest):
            if not rest[:start].rstrip()[-1:].isdigit():
                yield _with_unit(Value("quantity", start, end, number=number, partial=True), rest)


def _languages(text: str) -> Sequence[Language]:
    return _LATIN if text.isascii() else LANGUAGES


def _from_digits(digits: str, start: int, end: int) -> Value:
    whole, _, decimals = digits.replace(",", "").partition(".")
    code = digits if digits.isdigit() else ""
    if len(whole) > 15 or (len(code) > 2 and code[0] == "0"):
        return Value("id", start, end, whole)
    precision = 10.0 ** (-len(decimals[:9]) if decimals else len(whole[1:]) - len(whole[1:].rstrip("0")))
    return Value("quantity", start, end, code, float(f"{whole}.{decimals}"), precision=precision)


def _with_unit(value: Value, text: str) -> Value:
    """Return the number with the scale and the unit that stand beside it."""
    if value.number is None:
        return value
    unit, scale, start, end = unit_around(text, value.start, value.end)
    return replace(
        value,
        kind="amount" if is_money(unit) else "quantity",
        start=start,
        end=end,
        code=value.code if scale == 1 else "",
        number=value.number * scale,
        precision=value.precision * scale,
        unit=unit,
    )
