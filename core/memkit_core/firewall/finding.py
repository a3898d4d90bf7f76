"""A verdict on its way to becoming a claim."""

from collections.abc import Sequence
from typing import NamedTuple

from memkit_core.firewall.sources import Datum
from memkit_core.firewall.verdicts import REFUSED, Citation, Verdict

_MOST_CITED = 4


class Finding(NamedTuple):
    verdict: Verdict
    why: str
    evidence: tuple[Citation, ...] = ()
    #: The values that it rests on.
    data: Sequence[Datum] = ()

    @classmethod
    def of(cls, verdict: Verdict, why: str, data: Sequence[Datum]) -> "Finding":
        return cls(verdict, why, tuple(dict.fromkeys(datum.cite() for datum in data[:_MOST_CITED])), data)

    @property
    def ok(self) -> bool:
        return self.verdict not in REFUSED
