"""Hits for a framework's retriever, whose text goes into prompts with no frame to mark it."""

from dataclasses import replace
from typing import Any

from memkit_core.api.search import Hit
from memkit_core.api.session import Session
from memkit_core.records.turns import Turn


def passages(session: Session, query: str, k: int, **filters: Any) -> list[Hit]:
    """As `search()`, with a line after each turn that no longer holds, and without unverified answers.

    Those can't just be marked: as a document or a tool's result, they would be evidence for themselves.
    """
    depth = k
    while True:
        hits = session.search(query, depth, **filters)
        sound = _sound(session, query, hits)
        if len(sound) >= k or len(hits) < depth:
            return sound[:k]
        depth *= 4


def _sound(session: Session, query: str, hits: list[Hit]) -> list[Hit]:
    briefing = session._briefing(query)
    settings = {shared: session._setting(query, shared, briefing) for shared in {hit.shared for hit in hits}}
    sound = []
    for hit in hits:
        with session._view(session._shared[hit.shared] if hit.shared else None) as view:
            turn = view.by_id.get(hit.id)
        marks: list[str] = []
        if isinstance(turn, Turn):
            labels = dict.fromkeys(label for label, _ in settings[hit.shared].flags(turn))
            if turn.unverified or "unverified" in labels:
                continue
            marks = [f"{label}, in whole or in part" for label in labels]
            marks += filter(None, [settings[hit.shared].outdated(turn, hit.shared)])
        sound.append(replace(hit, text=f"{hit.text}\n[{'; '.join(marks)}]") if marks else hit)
    return sound
