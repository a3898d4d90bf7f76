"""How an app wants its facts kept."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FactPolicy:
    """How far each source is trusted, and how each attribute's conflicts are settled."""
