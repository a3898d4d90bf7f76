"""What an app wants checked, and done about a failure."""

from dataclasses import dataclass
from typing import Literal, get_args

Policy = Literal["flag", "redact", "block", "retry", "raise"]


def checked_policy(policy: Policy) -> Policy:
    if policy not in get_args(Policy):
        raise ValueError(f"policy must be one of {', '.join(get_args(Policy))}, not {policy!r}")
    return policy


@dataclass(frozen=True)
class Firewall:
    """What to check beyond the built-in claims, and what to do with an answer that fails."""

    policy: Policy = "flag"

    def __post_init__(self) -> None:
        checked_policy(self.policy)
