"""A remnant is the turn that takes the place of one from which a fact's words were erased."""

from collections.abc import Iterator, Sequence

_SUFFIX = " [redacted]"


def remnant_id(original: str) -> str:
    return original + _SUFFIX


def is_remnant(id_: str) -> bool:
    return id_.endswith(_SUFFIX)


def originals(id_: str) -> Iterator[str]:
    """The ids of the turns that this one has taken the place of."""
    while is_remnant(id_):
        yield (id_ := id_.removesuffix(_SUFFIX))


def with_remnants(order: Sequence[str], current: Sequence[str]) -> list[str]:
    """A resent history still has the originals, which stay out. Their remnants keep their places."""
    kept, place = list(order), 0
    for id_ in current:
        if is_remnant(id_) and id_ not in kept:
            kept.insert(place, id_)
        if id_ in kept[place:]:
            place = kept.index(id_, place) + 1
    return kept
