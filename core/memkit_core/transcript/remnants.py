"""A remnant is the turn that takes the place of one from which a fact's words were erased.

The other facts of the original stay, and still name it as their source.
"""

from collections.abc import Iterator

_SUFFIX = " [redacted]"


def remnant_id(original: str) -> str:
    return original + _SUFFIX


def is_remnant(id_: str) -> bool:
    return id_.endswith(_SUFFIX)


def originals(id_: str) -> Iterator[str]:
    """The ids of the turns that this one has taken the place of."""
    while is_remnant(id_):
        yield (id_ := id_.removesuffix(_SUFFIX))
