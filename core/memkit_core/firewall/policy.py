"""What an app wants checked, and done about a failure."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Firewall:
    """What to check beyond the built-in claims, and what to do with an answer that fails."""
