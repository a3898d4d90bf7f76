"""Values that follow from the evidence: roundings, counts, and sums of related values.

Almost any number is the sum of some others. So the most closely related values are tried first,
and the fewer digits a figure has, the fewer tries it gets.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

from memkit_core.firewall.reading import Figure
from memkit_core.firewall.scope import holds_money, is_of_its_field
from memkit_core.firewall.sources import Datum, Entry, Source
from memkit_core.firewall.values import comparable, cued, find_values, in_unit_of, same
from memkit_core.firewall.words import concepts, says
from memkit_core.languages import knowledge

#: A number, and the data that it comes from.
Result = tuple[float, Sequence[Datum]]

_TRIES = {1: 12, 2: 25, 3: 80, 4: 600}
_MOST_TRIES = 3000
_MOST_OPERANDS = 12
_ROUGH = 0.15


def is_limit(figure: Figure) -> bool:
    text, value = figure.sentence.text, figure.value
    bounded = any(language.OR_MORE.match(text, value.end) for language in knowledge("numbers").values())
    return bounded or cued("BELOW", text, value.start) or cued("ABOVE", text, value.start)


def approximates(figure: Figure, datum: Datum) -> bool:
    """Whether the figure is the datum rounded, scaled, or a true bound on it."""
    stated, text = figure.value, figure.sentence.text
    if stated.number is None or datum.value.number is None or not is_of_its_field(figure, datum):
        return False
    known = in_unit_of(stated, datum.value)
    if is_limit(figure):
        below, above = (cued(side, text, stated.start) for side in ("BELOW", "ABOVE"))
        return known <= stated.number if below else known >= stated.number or not above
    # Results often hold cents for dollars, and a share for a percentage.
    if stated.unit and not datum.value.unit:
        scale = (
            100 if stated.unit.dimension == "percent" else 0.01 if known >= 100 and known.is_integer() else 1
        )
        if math.isclose(stated.number, known * scale):
            return True
    return _rounds_to(figure, known)


def counted(figure: Figure, sources: Sequence[Source]) -> Entry | None:
    """The record whose list has as many items as the figure says: all, all but one, or all of a sort."""
    value = figure.value
    if value.kind != "quantity" or value.unit:
        return None
    for entry in (entry for source in sources for entry in source.entries):
        for items in entry.lists.values():
            sorts = Counter(field for item in items if item for field in set(item.fields))
            others = len(items) - 1 if says("ANOTHER", figure.clause) else None
            if value.number in (len(items), others, *sorts.values()):
                return entry
    return None


def computed(
    figure: Figure, stated: Sequence[Result], sources: Sequence[Source], *, announced: bool
) -> Sequence[Datum] | None:
    """The operands that give the figure, if any. `stated` are the answer's sound figures, latest first.

    A short figure, or one that must be `announced`, counts only if its sentence speaks of arithmetic.
    """
    value = figure.value
    if value.number is None:
        return None
    digits = len(f"{value.number:.2f}".replace(".", "").strip("0"))
    if (announced or digits < 4) and not says("ARITHMETIC", figure.sentence.text):
        return None
    tries = _TRIES.get(digits or 1, _MOST_TRIES)
    for results in (
        _of_stated(figure, stated, sources),
        _of_records(figure, sources),
        _of_moments(figure, sources),
    ):
        for number, operands in islice(results, tries):
            close = math.isclose(value.number, abs(number), abs_tol=0.0051) or _rounds_to(
                figure, abs(number), exact=True
            )
            if close and all(abs(number) != datum.value.number for datum in operands):
                return operands
    return None


def _rounds_to(figure: Figure, known: float, *, exact: bool = False) -> bool:
    value = figure.value
    assert value.number is not None
    rough = cued("ROUGHLY", figure.sentence.text, value.start) or says("ROUGHLY_AFTER", figure.clause)
    if exact and not rough:
        return False
    converted = value.unit and not math.isclose(known, round(known, 2))
    step = value.step if rough or converted else min(value.step, 1)
    return abs(value.number - known) <= min(step / 2, known * _ROUGH) + 1e-9


def _of_stated(figure: Figure, stated: Sequence[Result], sources: Sequence[Source]) -> Iterator[Result]:
    """From the values that this answer and the last ones point at, and those the user gave on the topic."""
    pool = [*stated, *((d.value.number or 0, [d]) for d in _pointed_at(figure, sources))]
    pool = list({number: (number, data) for number, data in reversed(pool)}.values())[::-1]
    alike = [r for r in pool if _is_alike(figure, r[1][0])][:_MOST_OPERANDS]
    factors = [r for r in pool if not _is_alike(figure, r[1][0]) and r[0]][:4]
    for size in range(2, len(alike) + 1):
        yield _sum(alike[:size])
    for (a, these), (b, those) in product(alike[:4], factors):
        unit = those[0].value.unit
        share = (
            [a * b / 100, a * (1 + b / 100), a * (1 - b / 100)]
            if unit and unit[0] == "percent"
            else [a * b, a / b]
        )
        yield from ((number, [*these, *those]) for number in share)
    for size in (2, 3, 4):
        for chosen in combinations(alike, size):
            for signs in product((-1, 1), repeat=size - 1):
                yield _sum(
                    [chosen[0], *((s * n, data) for s, (n, data) in zip(signs, chosen[1:], strict=True))]
                )
        if size == 2:
            yield from _with_factors(alike, factors)


def _with_factors(alike: Sequence[Result], factors: Sequence[Result]) -> Iterator[Result]:
    for (a, b), (factor, those) in product(combinations(alike[:6], 2), factors):
        data = [*a[1], *b[1], *those]
        yield from (
            (n, data)
            for n in (
                (a[0] + b[0]) * factor,
                (a[0] - b[0]) * factor,
                a[0] * factor + b[0],
                a[0] + b[0] * factor,
            )
        )


def _pointed_at(figure: Figure, sources: Sequence[Source]) -> Iterator[Datum]:
    """The assistant's earlier words are no evidence, but they show which evidence is in play."""
    sentence, grounds = figure.sentence, figure.sentence.grounds
    data = [datum for source in sources for datum in source.data if datum.value.number is not None]
    yield from (d for d in data if d.key and is_of_its_field(figure, d) and _is_named(figure, d.entry))
    answers = [turn.text[-2000:] for turn in reversed(grounds.conversation) if turn.role == "assistant"][:3]
    by_number = {datum.value.number: datum for datum in reversed(data)}
    for value in (value for answer in answers for value in find_values(answer, grounds.now)):
        if (datum := by_number.get(value.number)) and same(value, datum.value):
            yield datum
    asked = [source for source in grounds.recent if source.kind == "user"][:4]
    for datum in data:
        if not datum.key and (datum.entry.source in asked or datum.entry.words & sentence.words):
            yield datum


def _of_records(figure: Figure, sources: Sequence[Source]) -> Iterator[Result]:
    """From one field down a list, then from the fields of one record, then from two records of a sort."""
    entries = [entry for source in sources for entry in source.entries]
    columns: dict[str, list[Result]] = {}
    for entry in entries:
        for items in entry.lists.values():
            for key, column in _columns(figure, [item for item in items if item]).items():
                columns.setdefault(key, []).extend(column)
                yield (total := _sum(column))
                yield total[0] / len(column), total[1]
                yield _sum([(n * _quantity(data[0].entry), data) for n, data in column])
    for entry in entries:
        own = [(d.value.number or 0, [d]) for d in entry.data if d.key and _is_alike(figure, d)][:6]
        yield from ((n * _quantity(entry), data) for n, data in own if _quantity(entry) != 1)
        yield from [_sum(own)] if len(own) > 2 else []
        yield from _pairs(own)
    for column in columns.values():
        yield from _pairs(column[:80])


def _of_moments(figure: Figure, sources: Sequence[Source]) -> Iterator[Result]:
    """The time between two dates, or two times of day, of one record or sentence."""
    unit = figure.value.unit
    if figure.value.kind == "quantity" and (not unit or unit.dimension == "duration"):
        for entry in (entry for source in sources for entry in source.entries):
            for a, b in combinations([datum for datum in entry.data if datum.value.moments][:6], 2):
                if a.value.kind == b.value.kind:
                    minutes = (a.value.moments[0] - b.value.moments[0]) * (
                        1440 if a.value.kind == "date" else 1
                    )
                    yield minutes / (unit.size if unit else 1440), [a, b]


def _columns(figure: Figure, items: Sequence[Entry]) -> dict[str, list[Result]]:
    columns: dict[str, list[Result]] = {}
    for datum in (datum for item in items for datum in item.data if _is_alike(figure, datum)):
        columns.setdefault(datum.key, []).append((in_unit_of(figure.value, datum.value), [datum]))
    return columns


def _pairs(results: Sequence[Result]) -> Iterator[Result]:
    for (a, these), (b, those) in combinations(results, 2):
        yield from ((a + b, [*these, *those]), (a - b, [*these, *those]))


def _sum(results: Sequence[Result]) -> Result:
    return sum(number for number, _ in results), [datum for _, data in results for datum in data]


def _quantity(entry: Entry) -> float:
    return next((d.value.number or 1 for d in entry.data if d.label & concepts("quantity")), 1)


def _is_alike(figure: Figure, datum: Datum) -> bool:
    value = figure.value
    if datum.value.number is None or not comparable(value, datum.value):
        return False
    if value.kind == "amount":
        return holds_money(datum) or (not datum.key and not datum.value.unit and datum.value.number >= 100)
    return bool(value.unit) == bool(datum.value.unit) and not datum.key or is_of_its_field(figure, datum)


def _is_named(figure: Figure, entry: Entry) -> bool:
    names = figure.sentence.carried | figure.sentence.names
    shared = names.keys() & entry.names.keys()
    return bool(shared) and all(entry.names[key] in names[key] for key in shared)
