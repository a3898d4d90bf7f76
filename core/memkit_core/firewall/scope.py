"""Decides which values are ours to judge: those that report on the user, a record or the app's own text."""

import re

from memkit_core.firewall.reading import FEW_WORDS, Figure
from memkit_core.firewall.sources import Datum
from memkit_core.firewall.values import comparable, is_money
from memkit_core.firewall.words import concepts, matches, says, spellings, topics, words
from memkit_core.recall.terms import terms

_OPENING_SENTENCES = 3
_NEAR_DAYS = 45
_SHARED_WITH_A_RULE = 2
_SHORTEST_CODE = 5
_MONEY = "price fee total amount balance tax deposit discount budget rent salary refund pay"


def is_ours(figure: Figure) -> bool:
    sentence, value = figure.sentence, figure.value
    if says("DENIAL", figure.clause) or _is_undatable(figure):
        return False
    if says("GENERIC", sentence.wording[: sentence.clause_at(value.start)[1]] + sentence.heading):
        return (sentence.titled or (sentence.number == 0 and len(sentence.words) <= 2)) and _has_field(figure)
    return _is_reported(figure) or _is_personal(figure) or _restates_a_rule(figure)


def is_of_its_field(figure: Figure, datum: Datum) -> bool:
    """Whether the datum is the kind of thing that the figure claims to be."""
    stated, known = figure.value, datum.value
    if not comparable(stated, known):
        return False
    if _has_shape_of(figure, datum):
        return True
    if stated.kind == "amount":
        return holds_money(datum)
    return stated.number is None or bool(stated.unit and known.unit) or bool(datum.label & figure.topic)


def holds_money(datum: Datum) -> bool:
    unit = datum.value.unit
    return is_money(unit) or (
        not unit and datum.value.number is not None and bool(datum.label & concepts(_MONEY))
    )


def _has_shape_of(figure: Figure, datum: Datum) -> bool:
    """Whether both are codes of one pattern, such as two zip codes or two order ids."""
    ours, theirs = figure.value, datum.value
    if len(ours.code) != len(theirs.code) or len(ours.code) < _SHORTEST_CODE or ours.unit or ours.step > 10:
        return False
    return re.sub(r"\d", "0", ours.code) == re.sub(r"\d", "0", theirs.code)


def _has_field(figure: Figure) -> bool:
    return any(is_of_its_field(figure, d) for source in figure.sentence.grounds.results for d in source.data)


def _is_reported(figure: Figure) -> bool:
    """Whether it reads as taken from a tool's result or a document."""
    sentence, value, grounds = figure.sentence, figure.value, figure.sentence.grounds
    if not grounds.results or (value.kind == "id" and not value.cued and len(value.code) < _SHORTEST_CODE):
        return False
    if value.kind == "date" and value.moments[1] - value.moments[0] > 31:
        return sentence.titled and _has_field(figure)
    if any(_has_shape_of(figure, datum) for source in grounds.results for datum in source.data):
        return True
    advises = says("ADVICE", figure.lead + sentence.heading) or not sentence.asserts(value.start)
    if sentence.titled:
        return _has_field(figure) or not (advises or (value.kind == "quantity" and not grounds.fresh))
    new = figure.words - grounds.familiar
    if grounds.fresh:
        if _has_field(figure):
            return not advises or len(new) <= FEW_WORDS or _names_field(figure)
        counts = value.kind == "quantity" and not value.unit and says("COUNTING", figure.lead)
        names = (word for name in matches("NAME", sentence.text) for word in words(name[0]))
        reports = value.kind not in ("quantity", "date") or sentence.number == 0
        return not advises and (counts or (reports and grounds.familiar.issuperset(names)))
    # Later in the conversation, new words show that it has moved on to something else.
    follows_up = (sentence.number < _OPENING_SENTENCES and not sentence.heading) or (
        sentence.number and figure.names
    )
    if _names_field(figure):
        return bool(follows_up) and len(new) <= 2 * FEW_WORDS
    moved_on = new.intersection(words(grounds.questions[0])) - topics() or len(new) > FEW_WORDS
    return bool(follows_up) and not moved_on and _has_field(figure)


def _names_field(figure: Figure) -> bool:
    """Whether its own words are those of a field. Talk of money is too common to show that."""
    label, results = figure.topic - concepts(_MONEY), figure.sentence.grounds.results
    return figure.value.kind != "amount" and any(
        d.key and label & d.label and comparable(figure.value, d.value) for s in results for d in s.data
    )


def _is_personal(figure: Figure) -> bool:
    sentence, value, question = figure.sentence, figure.value, figure.sentence.grounds.questions[0]
    if not sentence.asserts(value.start) or says("ADVICE", figure.lead):
        return False
    if value.kind == "id" and value.cued and len(value.code) >= 3:
        return True
    if _in_account(figure):
        return True
    if value.number is not None and says("ASKS_ARITHMETIC", question) and any(map(str.isdigit, question)):
        return False
    start = sentence.clause_at(value.start)[0]
    for match in matches("PERSONAL", figure.clause):
        if match.start() <= value.end + 1 - start and not says("FUTURE", figure.lead[match.end() :]):
            return True
    repeats = len(words(question)) <= 1 or says("ASKS_AGAIN", question)
    questions = sentence.grounds.questions[: 2 if repeats else 1]
    asked = sentence.number < 2 and any(says("ASKS_MEMORY", question) for question in questions)
    return asked or (_restates_the_user(figure))


def _restates_the_user(figure: Figure) -> bool:
    """Whether the user gave a value of this kind in much the same words."""
    value, grounds = figure.value, figure.sentence.grounds
    if figure.is_limit or figure.is_rough or says("FUTURE", figure.lead) or says("SUPPOSED", figure.sentence.text[: value.start]):
        return False
    if not says("LISTENER", figure.lead):
        return False
    sources = [*grounds.recent, *grounds.older(spellings(figure.clause))]
    for datum in (datum for source in sources if source.kind == "user" for datum in source.data):
        if comparable(value, datum.value) and bool(value.unit) == bool(datum.value.unit):
            ours, theirs = figure.words, datum.entry.words
            if not ours:
                ours, theirs = frozenset(terms(figure.lead)), frozenset(terms(datum.entry.sentence))
            if 2 * len(ours & theirs) >= max(1, len(ours)):
                return True
    return False


def _in_account(figure: Figure) -> bool:
    sentence, start = figure.sentence, figure.value.start
    opening = (match.start() for match in matches("ACCOUNT", sentence.text) if match.start() <= start)
    said = any(sentence.asserts(at) and not says("ADVICE", sentence.wording[:start]) for at in opening)
    return said or says("ACCOUNT", sentence.heading)


def _restates_a_rule(figure: Figure) -> bool:
    """Whether the system prompt has a value for the same thing."""
    sentence, value = figure.sentence, figure.value
    needed = (
        1 if value.kind in ("email", "phone", "url") else min(_SHARED_WITH_A_RULE, len(sentence.words) or 1)
    )
    about = sentence.words.union(words(sentence.grounds.questions[0]) if sentence.number < 2 else ())
    return any(
        comparable(value, datum.value) and bool(value.unit) == bool(datum.value.unit)
        for source in sentence.grounds.recent
        if source.kind == "system"
        for entry in source.entries
        if len(entry.words & about) >= needed
        for datum in entry.data
    )


def _is_undatable(figure: Figure) -> bool:
    """ "Today" needs no record, and results from another time give "tomorrow" no meaning."""
    value, grounds = figure.value, figure.sentence.grounds
    if value.kind != "date" or not value.cued:
        return False
    today = grounds.now.toordinal()
    days = [d.value.moments[0] for source in grounds.results for d in source.data if d.value.kind == "date"]
    elsewhen = grounds.results and all(abs(day - today) > _NEAR_DAYS for day in days)
    return value.moments[0] <= today <= value.moments[1] or bool(elsewhen)
