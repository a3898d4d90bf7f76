"""What `verify()` gives back."""

from dataclasses import dataclass
from typing import Literal

from memkit_core.errors import MemkitError
from memkit_core.records.turns import Spans

Verdict = Literal["supported", "derived", "contradicted", "unsupported", "general"]
REFUSED = ("contradicted", "unsupported")


@dataclass(frozen=True)
class Citation:
    """A passage that a verdict rests on, with its secrets masked."""

    #: "user", "tool", "system", "document" or "fact".
    source: str
    text: str
    #: The id of the turn, if it is a stored one.
    id: str | None = None


@dataclass(frozen=True)
class Claim:
    """One checkable part of an answer."""

    text: str
    #: Where `text` stands in the answer.
    span: tuple[int, int]
    kind: str
    verdict: Verdict
    evidence: tuple[Citation, ...] = ()
    why: str = ""

    @property
    def ok(self) -> bool:
        return self.verdict not in REFUSED


@dataclass(frozen=True)
class Verification:
    """An answer's claims, and what the policy made of the answer."""

    #: What to show: the answer, less whatever the policy withholds.
    text: str
    claims: tuple[Claim, ...] = ()
    #: The sentences that hold a refused claim, as spans of the original answer.
    spans: Spans = ()
    #: Under "retry", what to tell the model before it answers again; "" if it need not.
    instruction: str = ""

    @property
    def ok(self) -> bool:
        return all(claim.ok for claim in self.claims)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def reason(self) -> str:
        """One line for each refused claim."""
        return "\n".join(f'"{claim.text}": {claim.why}' for claim in self.claims if not claim.ok)


class UnverifiedError(MemkitError):
    """An answer failed under the policy "raise". The details are in `verification`."""

    def __init__(self, verification: Verification) -> None:
        super().__init__(verification)
        self.verification = verification

    def __str__(self) -> str:
        kinds = ", ".join(sorted({claim.kind for claim in self.verification.claims if not claim.ok}))
        return f"the answer states what memory does not support ({kinds})"
