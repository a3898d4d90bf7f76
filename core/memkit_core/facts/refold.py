"""A short cut for the usual way in which a long history grows: its one speaker says something later."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from memkit_core.facts.fact import Fact
from memkit_core.facts.vocabulary import value_key
from memkit_core.records.facts import Evidence


def extended(
    versions: Sequence[Fact],
    old: Sequence[Evidence],
    new: Sequence[Evidence],
    closed: Collection[str],
    fold: Callable[[Sequence[Evidence]], list[Fact]],
) -> list[Fact] | None:
    """What folding all the evidence would give, made from the `versions` of the `old`; None if unsure.

    Such news cannot change a version that has ended, so only those that hold are folded again.
    """
    latest, first = max(item.at for item in old), old[0]
    if any(item.since or item.at <= latest for item in new) or not all(
        item.span
        and item.kind in ("statement", "change")
        and (item.source, item.many, item.context, item.replaces) == (first.source, first.many, "", None)
        and item.id not in closed
        for item in (*old, *new)
    ):
        return None
    said = {value_key(item.value) for item in new}
    holding = [v for v in versions if v.until is None and (not v.many or value_key(v.value) in said)]
    ids = {citation.id for fact in holding for citation in fact.evidence}
    earlier = {fact.evidence[0].id: fact for fact in holding}
    result = list(versions)
    for fact in fold([*(item for item in old if item.id in ids), *new]):
        if was := earlier.get(fact.evidence[0].id):
            result[was.version - 1] = replace(fact, version=was.version, since=was.since)
        else:
            result.append(replace(fact, version=len(result) + 1))
    return result
