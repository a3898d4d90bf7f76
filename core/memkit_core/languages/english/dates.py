"""How English names dates. Dates in figures alone are here too, and are found in text of any language."""

import re
from dataclasses import replace
from string import ascii_letters

from memkit_core.languages import periods
from memkit_core.languages.date_grammar import Grammar, Match, Speaker, after, before, pattern
from memkit_core.languages.english.date_words import (
    COUNT,
    FUTURE,
    HOLIDAYS,
    MEASURED,
    MONTH,
    MONTHS,
    ORDINAL,
    PAST,
    SEASONS,
    TIMELESS,
    UNIT,
    UNIT_CUES,
    WEEKDAY,
    WEEKDAYS,
    counts,
    either,
    number,
    unit,
)
from memkit_core.languages.periods import DAY, WEEKEND, Cycle, Period, When

VARIANTS: dict[str, str] = {}

_LETTERS = bytes(ord(chr(code).lower() if chr(code) in ascii_letters else " ") for code in range(256))
_FIGURES = re.compile(r"[0-9](?:[0-9]{3}|[/.-][0-9])")


def _words(text: str) -> list[str]:
    """Runs of letters, so that "5th" gives "th", and "0" if there are figures that could be a date."""
    words = text.encode("ascii", "replace").translate(_LETTERS).decode().split()
    return [*words, "0"] if _FIGURES.search(text) else words


GRAMMAR = Grammar(
    words=_words,
    nesting=pattern(r",? (?:of |in |on )?(?:the )?|,"),
    until=pattern(r" ?[-~] ?| (?:to|until|till?|through|thru|(?P<weak>and)) (?:the )?"),
    opening=pattern(
        r"\b(?:(?P<moved>(?:mov|chang|reschedul|push|postpon|switch|shift)\w{1,3} [\w ]{0,30})"
        r"|(?:from|(?P<between>between)) (?:the )?)\Z"
    ),
    closing=pattern("(?!)"),
    not_after=pattern(r"\b(?:every(?: other)?|each|black|cyber|usa|version|build|release) \Z"),
    side_ahead=pattern(r"\b(?:(?P<before>before|until|till|prior to)|(?P<after>since|after)) (?:the )?\Z"),
    side_behind=pattern(r" (?:(?P<before>or earlier|or before)|(?P<after>or later|or after|onwards?))\b"),
    tense=pattern(rf"\b(?:(?P<future>{FUTURE})|{TIMELESS}|(?P<past>{PAST}))\b"),
)
phrase, modifier = GRAMMAR.phrase, GRAMMAR.modifier

# Not inside a longer number, a price, an id or a path.
_START = r"(?<![\w#$€£¥])(?<!\w[-/.,:])"
_END = r"(?![\w%]|[-/.]\d)"
_DAY = rf"(?:{ORDINAL}|\d\d?)"
_MONTH_CUES = " ".join(MONTHS)
_STEPS = {"last": -1, "previous": -1, "past": -1, "this past": -1, "this": 0, "current": 0}

_is_id = after(r"\b(?:order|invoice|ticket|id|no|number|ref|sku|model|code|serial|part|v|ver)[.:#]? (?:is )?")
_is_owned = after(r"\b(?:my|your|his|our|their|its|a) ")
_in_time = after(r"\b(?:in|since|during|until|till|throughout|through) ")
_on_day = after(r"\b(?:on|since|until|till|due|dated) ")
_near_day = after(r"\b(?:on|since|until|till|due|by|before|after|from|for|is|was) ")
_ends_phrase = before(
    r"\.? ?(?:[^\w\s]|\d|\Z|\n)| (?:of|last|this|next|and|or|but|to|through|until|when|i|we|with|at|for|in)\b"
)


# Figures


@phrase("0", rf"{_START}([12]\d{{3}})([-/.])(\d\d?)\2(\d\d?)(?:(?=T\d)|{_END})")
def _year_first(match: Match, speaker: Speaker) -> When | None:
    return None if _is_id(match) else periods.stated("day", int(match[1]), int(match[3]), int(match[4]))


@phrase("0", rf"(?:{_START}|(?<=/\d{{4}}-))(\d\d?)([-/.])(\d\d?)\2((?:19|20)\d\d|(?<=/)\d\d)(?![\w%]|[/.]\d)")
def _year_last(match: Match, speaker: Speaker) -> When | None:
    """The month comes first, unless it can't or the figures are set apart by dots."""
    month, day = int(match[1]), int(match[3])
    if month > 12 or (match[2] == "." and day <= 12):
        month, day = day, month
    if _is_id(match) or (len(match[4]) == 2 and not _near_day(match)):
        return None
    return periods.stated("day", periods.full_year(int(match[4]), speaker.today), month, day)


@phrase("0", rf"(?<![\w#$/.])(?!24/7)(\d\d?)/(\d\d?)(?![\w/]|{MEASURED}| of\b| inch)", alone=_on_day)
def _month_slash_day(match: Match, speaker: Speaker) -> When:
    month, day = int(match[1]), int(match[2])
    return periods.yearly("day", month, day) if month <= 12 else periods.yearly("day", day, month)


_is_year = after(r"\b(?:in|since|during|until|till|throughout|before|after|year|class of) ")


@phrase("0", rf"(?<![\w#$€£¥/.])(?:19|20)\d\d(?![\w/]|-\d\d?\b|{MEASURED})", alone=_is_year)
def _year(match: Match, speaker: Speaker) -> When:
    return periods.stated("year", int(match[0]))


@phrase("0", r"\b((?:19|20)\d0)'?s\b", alone=after(r"\bthe "))
def _decade(match: Match, speaker: Speaker) -> When:
    return periods.stated("decade", int(match[1]))


# Names of days, months and seasons


def _is_month(match: Match) -> object:
    """Lower-case "may" and "march" beside a number are verbs, unless more speaks for a date."""
    verb = match["month"] in ("may", "march", "mar")
    return not verb or _near_day(match) or (not match["day"].isdigit() and _ends_phrase(match))


@phrase(_MONTH_CUES, rf"\b(?P<month>{MONTH})\.?(?: the | |-|/)?(?P<day>{_DAY})\b(?!{MEASURED})", _is_month)
@phrase(_MONTH_CUES, rf"(?<![#$:.])\b(?P<day>{_DAY})(?: of | |-)?(?P<month>{MONTH})\b", _is_month)
def _day_and_month(match: Match, speaker: Speaker) -> When | None:
    if match["day"].isalpha() and not (
        " of " in match[0] or (match.start("day") > match.start() and _ends_phrase(match))
    ):
        return None  # "My first March here", "you may first need".
    return periods.yearly("day", MONTHS[match["month"].lower()], number(match["day"]))


@phrase(_MONTH_CUES, rf"{_START}(\d\d?)([-/])({MONTH})\2(\d{{4}}|\d\d){_END}")
def _dashed(match: Match, speaker: Speaker) -> When:
    year = periods.full_year(int(match[4]), speaker.today)
    return periods.stated("day", year, MONTHS[match[3].lower()], int(match[1]))


_TO = r"(?: ?[-~] ?| (?:to|through|thru|until|till|and) (?:the )?)"
_FROM = r"\b(?:(?P<opening>between|from) (?:the )?)?"


@phrase(
    _MONTH_CUES,
    rf"{_FROM}(?P<month>{MONTH})\.? (?P<day>{_DAY}){_TO}(?P<end>{_DAY})\b(?!{MEASURED}| (?:of )?{MONTH}\b)",
    _is_month,
)
@phrase(
    _MONTH_CUES,
    rf"(?<!\w-){_FROM}(?P<day>{_DAY}){_TO}(?P<end>{_DAY}) (?:of )?(?P<month>{MONTH})\b",
    _is_month,
)
def _days_of_month(match: Match, speaker: Speaker) -> When | None:
    first, last = number(match["day"]), number(match["end"])
    if first >= last or (" and " in match[0] and not match["opening"] and last > first + 1):
        return None
    month = MONTHS[match["month"].lower()]
    return periods.between(periods.yearly("day", month, first), periods.yearly("day", month, last))


def _is_month_alone(match: Match) -> object:
    """April, June and Jan are people too."""
    name = match[1].lower()
    return _in_time(match) or (len(name) > 4 and name not in ("march", "april", "august"))


@phrase(_MONTH_CUES, rf"\b({MONTH})\b(?!'s)(?:\.(?= \d{{4}}))?", _is_month_alone)
def _month(match: Match, speaker: Speaker) -> When | None:
    if match[1] == "may" and not _ends_phrase(match):
        return None
    return periods.yearly("month", MONTHS[match[1].lower()])


_ends_day = before(rf"\.?,? ?(?:[^\w\s]|\d|\Z|{MONTH}\b|morning|afternoon|evening|night)")


@phrase(" ".join(WEEKDAYS), rf"\b{WEEKDAY}\b", lambda m: m[0].lower().endswith("day") or _on_day(m))
def _weekday(match: Match, speaker: Speaker) -> When | None:
    if match[0] == "SAT" or (match[0] in ("sat", "sun", "wed") and not _ends_day(match)):
        return None
    return periods.weekday(WEEKDAYS[match[0].lower()])


@phrase("weekend", r"\bweekend\b", alone=after(r"\b(?:over|during) the "))
def _weekend(match: Match, speaker: Speaker) -> When:
    return WEEKEND


_after_on_the = after(r"\b(?:on|since|until|till|by|due|before|after|for) the ")


@phrase("st nd rd th", r"\b\d\d?(?:st|nd|rd|th)\b", lambda m: _after_on_the(m) and _ends_ordinal(m))
def _day(match: Match, speaker: Speaker) -> When | None:
    return periods.day_of_month(number(match[0])) if _ends_phrase(match) else None


_ends_ordinal = before(r"(?! of\b| (?:and|or) \d|-[a-z])")


@phrase(" ".join(SEASONS), rf"\b{either(SEASONS)}\b(?! (?:boot|framework|asleep))", after(r"\bover the "))
def _season(match: Match, speaker: Speaker) -> When:
    return periods.season(SEASONS[match[0].lower()], speaker.southern)


@phrase("q", r"\bQ([1-4])\b", alone=_in_time)
def _quarter(match: Match, speaker: Speaker) -> When:
    return periods.yearly("quarter", 3 * int(match[1]))


_at_feast = after(r"\b(?:on|at|for|over|during|since|until|before|after|by) ")
_HOLIDAY = "|".join(name.replace("s ", "'?s ") for name in HOLIDAYS)


@phrase(
    "christmas xmas boxing eve year years valentine valentines halloween thanksgiving",
    rf"\b(?:({_HOLIDAY})|thanksgiving)(?: day)?\b",
    alone=lambda match: _at_feast(match) and _ends_phrase(match),
)
def _holiday(match: Match, speaker: Speaker) -> When:
    if match[1]:
        return periods.yearly("day", *HOLIDAYS[match[1].lower().replace("'", "")])
    return periods.yearly("month", 11).map(lambda days: periods.nth(days, 4, periods.weekday(3)), "day")


# Counted from today


@phrase(
    "today tonight tonite morning afternoon evening",
    r"\b(?:today|toni(?:ght|te)|this (?:morning|afternoon|evening))\b(?!'s (?:world|society|age))",
)
@phrase("now date", r"\b(?:now|(?<=to )date)\b", alone=lambda match: False)
def _today(match: Match, speaker: Speaker) -> When:
    return periods.step(speaker.today, 0, "day")


@phrase("yesterday yday tomorrow tommorow tomorow tmrw tmr", r"\b(?:y(?:ester)?day|tomm?orr?ow|tmrw?)\b")
def _next_to_today(match: Match, speaker: Speaker) -> When:
    return periods.step(speaker.today, -1 if match[0][0] in "yY" else 1, "day")


@phrase("other", r"\bthe other (?:day|night)\b")
def _the_other_day(match: Match, speaker: Speaker) -> When:
    return periods.away(speaker.today, (1, 7), "day", -1)


_after_the = after(r"\bthe ")


@phrase(
    "night week month quarter year",
    r"\b(last|previous|this past|this coming|this|current|next|coming) (night|week|month|quarter|year)\b(?! of\b)",
)
def _neighbour(match: Match, speaker: Speaker) -> When | None:
    """Not "my last year of school", nor "the next week", which counts from a day in the story."""
    which = match[1].lower()
    if match[2].lower() == "night" and which != "last":
        return None
    if which in ("last", "next", "previous") and (_is_owned(match) or _after_the(match)):
        return None
    return periods.step(speaker.today, _STEPS.get(which, 1), unit(match[2]))


@phrase("year month week", r"\b(?<=of )(?:the )?(week|month|year)\b", alone=lambda match: False)
def _the_current(match: Match, speaker: Speaker) -> When | None:
    return periods.step(speaker.today, 0, unit(match[1])) if _at_end_of(match) else None


_at_end_of = after(r"\b(?:by|at|until|before|since) (?:the )?(?:end|start|beginning) of ")


@phrase(UNIT_CUES, rf"\b(?:the )?({UNIT}) (before last|after next)\b(?! (?:{UNIT}|{WEEKDAY}|{MONTH})\b)")
def _next_but_one(match: Match, speaker: Speaker) -> When | None:
    return _units_away(speaker, (2, 2), unit(match[1]), -1 if match[2][0] in "bB" else 1, whole=True)


@phrase("ago back", rf"(?<![\d.,])\b(half )?({COUNT}) ?({UNIT})s?( and a half)? (?:ago( today)?|back)\b")
def _ago(match: Match, speaker: Speaker) -> When | None:
    size = unit(match[3])
    if match[0].lower().endswith("back") and not _ends_phrase(match):
        return None  # "My first two days back at work" aside, this is "a week back".
    if match[1] or match[4]:
        months = 6 + 12 * counts(match[2])[0] * bool(match[4])
        return periods.away(speaker.today, (months - 1, months + 1), "month", -1) if size == "year" else None
    if match[5] and size != "weekend":
        return periods.step(periods.shifted(speaker.today, -counts(match[2])[0], size), 0, "day")
    return _units_away(speaker, counts(match[2]), size, -1)


@phrase("ago", rf"\b({COUNT}) ({WEEKDAY}|{either(SEASONS)})s ago\b")
def _names_ago(match: Match, speaker: Speaker) -> When | None:
    name = match[2].lower()
    cycle = (
        periods.season(SEASONS[name], speaker.southern)
        if name in SEASONS
        else periods.weekday(WEEKDAYS[name])
    )
    return _rounds_away(speaker, counts(match[1]), cycle, -1)


_is_ahead = after(
    rf"\b(?:(?:{FUTURE}|have an?)\b[^.!?\n]*|is|are|due|back|(?:start|begin|end|leave|arrive|expire|open)s) "
)


@phrase(UNIT_CUES, rf"\bin (?:about |around |just )?({COUNT}) ({UNIT})s?\b(?! ago| of| from)('? time\b)?")
def _ahead(match: Match, speaker: Speaker) -> When | None:
    """Not "I read it in two days"."""
    return _units_away(speaker, counts(match[1]), unit(match[2]), 1) if match[3] or _is_ahead(match) else None


_over = after(r"\b(?:in|over|for|during|within|from|throughout) ")


@phrase(UNIT_CUES, rf"\b(the |these )?(last|past|next|coming) (?:({COUNT}) )?({UNIT})(s)?\b(?! of\b)")
def _stretch(match: Match, speaker: Speaker) -> When | None:
    which, size = match[2].lower(), unit(match[4])
    if size == "weekend" or _is_owned(match):
        return None
    if not match[3] and not (match[1] and size != "day" and (which == "past" or _over(match))):
        return None
    count = counts(match[3] or ("few" if match[5] else "one"))[1]
    return periods.stretch(speaker.today, count * _STEPS.get(which, 1), size)


def _units_away(
    speaker: Speaker, count: tuple[int, int], size: str, sign: int, whole: bool = False
) -> When | None:
    if size == "weekend":
        return _rounds_away(speaker, count, WEEKEND, sign)
    if whole:
        return periods.step(speaker.today, sign * count[0], size)
    return periods.away(speaker.today, count, size, sign)


def _rounds_away(speaker: Speaker, count: tuple[int, int], cycle: Cycle, sign: int) -> When | None:
    nearest = cycle.ended if sign < 0 else cycle.coming
    a, b = (nearest(periods.shifted(speaker.today, sign * (n - 1), cycle.every)) for n in count)
    return Period(min(a.first, b.first), max(a.last, b.last), relative=True) if a and b else None


# Modifiers


@modifier(
    "last past this next coming upcoming",
    r"\b(this past|last|this coming|this|next|(?:up)?coming) ",
    leads=True,
)
def _which(match: Match, when: When, speaker: Speaker) -> When | None:
    which, today = match[1].lower(), speaker.today
    if not isinstance(when, Cycle) or when.every == "month" or _is_owned(match):
        return None
    if which == "this":
        return replace(when, current=True)
    if which == "next" and when.every == "week":
        today = periods.whole("week", today).last  # Next Friday is the Friday of next week.
    days = when.ended(today) if which in _STEPS else when.coming(today)
    return days and replace(days, relative=True)


_THIRDS = {"early": 0, "beginning": 0, "start": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}


@modifier(
    " ".join(_THIRDS),
    r"\b(?:(early|mid|late)(?: in)?[ -]|(?:the )?(beginning|start|middle|end) of (?:the )?)",
    leads=True,
)
def _third(match: Match, when: When, speaker: Speaker) -> When | None:
    which = _THIRDS[(match[1] or match[2]).lower()]
    return None if when.unit == "day" else when.map(lambda days: periods.third(days, which))


@modifier("earlier later", r"\b(earlier|later) ", leads=True)
def _so_far(match: Match, when: When, speaker: Speaker) -> When | None:
    if not isinstance(when, Period) or not when.first <= speaker.today <= when.last or when.unit == "day":
        return None
    ends = (when.first, speaker.today) if match[1].lower() == "earlier" else (speaker.today, when.last)
    return Period(*ends, relative=True)


@modifier(
    "of in",
    rf"\b(?:the )?({ORDINAL}|last|final) (?:({COUNT}) )?({UNIT}|half|{WEEKDAY})s?,? (?:of|in) ",
    leads=True,
)
def _nth(match: Match, when: When, speaker: Speaker) -> When | None:
    which, what = number(match[1]), unit(match[3])
    if when.unit == "day":
        return None
    if not match[2]:
        size = "day" if what in WEEKDAYS or what == "day" else ""
        return when.map(lambda days: periods.nth(days, which, _named(what) or what), size)
    if abs(which) != 1 or what == "half" or _named(what):
        return None
    return when.map(lambda days: periods.edge(days, which * counts(match[2])[1], what))


@modifier(
    "before after from",
    rf"\b(?:(?:the )?({COUNT}) |the )?({UNIT}|{WEEKDAY})s? (before|after|from) ",
    leads=True,
)
def _offset(match: Match, when: When, speaker: Speaker) -> When | None:
    """ "The week before" is seven days, and "a week before" is the first of them."""
    size, link = unit(match[2]), match[3].lower()
    sign, cycle = -1 if link == "before" else 1, _named(size)
    if link == "from" and not (match[1] and when.unit == "day" and _counts_on(match)):
        return None  # "Three nights from 3 June" is a stay.
    if not (match[1] or size == "day" or match[0][:4].lower() == "the "):
        return None

    def move(days: Period) -> Period | None:
        day = days.first if sign < 0 else days.last
        if cycle:
            day = periods.shifted(day, sign * (counts(match[1] or "one")[0] - 1), "week")
            found = cycle.ended(day) if sign < 0 else cycle.coming(day)
        elif match[1]:
            found = periods.away(day, counts(match[1]), size, sign)
        else:
            found = Period(*sorted([day + sign * DAY, periods.shifted(day, sign, size)]))  # type: ignore[arg-type]
        return found and Period(found.first, found.last)

    return when.map(move)


_counts_on = before(rf"now|today|tomorrow|{WEEKDAY}")


@modifier(
    "week weekend",
    r"\b(?:the )?(week|weekend) (?:of|(starting|beginning|commencing)(?: on)?) (?:the )?",
    leads=True,
)
def _week_of(match: Match, when: When, speaker: Speaker) -> When | None:
    if when.unit != "day":
        return None
    if match[2]:
        return when.map(lambda day: Period(day.first, day.first + 6 * DAY))
    week = when.map(lambda day: periods.whole("week", day.first), "week")
    return week if match[1].lower() == "week" else week and week.map(WEEKEND.pick)


def _named(word: str) -> Cycle | None:
    if word in WEEKDAYS:
        return periods.weekday(WEEKDAYS[word])
    return WEEKEND if word == "weekend" else None
