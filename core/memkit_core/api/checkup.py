"""Whether each thing that a memory depends on is working."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from memkit_core.api.scope import Opened, asynchronous
from memkit_core.errors import MemkitError

Status = Literal["ok", "warning", "failed", "off"]
_Finding = tuple[Status, str]

# Turns take their time from the machine that writes them, and the confirmation window is this short.
_SKEW_SECONDS = 2.0
_PATIENCE_SECONDS = 5.0


@dataclass(frozen=True)
class Check:
    #: "store", "clock", "chroma", "neo4j", "embedder", "tokenizer" or "backlog".
    name: str
    #: With a "warning", memory works, though less well.
    status: Status
    detail: str


class CheckupMethods(Opened):
    def checkup(self) -> list[Check]:
        """Try the store, the projections and the models, and look at the clock and the backlog."""
        probes: list[tuple[str, Callable[[], _Finding], Status]] = [
            ("store", self._check_store, "failed"),
            ("clock", self._check_clock, "failed"),
            ("chroma", partial(self._check_projection, "chroma"), "failed"),
            ("neo4j", partial(self._check_projection, "neo4j"), "failed"),
            ("embedder", self._check_embedder, "warning"),
            ("tokenizer", self._check_tokenizer, "warning"),
            ("backlog", self._check_backlog, "failed"),
        ]
        return [_run(*probe) for probe in probes]

    acheckup = asynchronous(checkup)

    def _check_store(self) -> _Finding:
        logs, start = self._engine.logs, time.perf_counter()
        logs.store.head("")
        took = f"answers in {(time.perf_counter() - start) * 1000:.1f} ms"
        return "ok", f"{logs.store.location} {took}, {'' if logs.cipher.key else 'not '}encrypted"

    def _check_clock(self) -> _Finding:
        before, theirs, after = time.time(), self._engine.logs.store.time(), time.time()
        skew = min(max(theirs, before), after) - theirs  # What the round trip cannot explain.
        if abs(skew) < _SKEW_SECONDS:
            return "ok", f"within {abs(skew):.2f} s of the store's"
        return "warning", f"{abs(skew):.1f} s {'ahead of' if skew > 0 else 'behind'} the store's; set it"

    def _check_projection(self, name: str) -> _Finding:
        projection = getattr(self._engine, name)
        if projection is None:
            return "off", "not configured"
        projection.ping()
        return "ok", projection.location

    def _check_embedder(self) -> _Finding:
        embedder = self._engine.embedder
        if embedder is None:
            return "off", "recall is by keyword alone"
        return "ok", f"{embedder.name}, {len(embedder.query('hello'))} dimensions"

    def _check_tokenizer(self) -> _Finding:
        self._engine.tokenizer.prefetch(_PATIENCE_SECONDS)
        return "ok", "counts are exact"

    def _check_backlog(self) -> _Finding:
        backlog = self._worker.backlog()
        if failing := [work for work in backlog if work.error]:
            status: Status = "failed" if any(work.set_aside for work in failing) else "warning"
            return status, f"{len(failing):,} failing, such as {failing[0].stage}: {failing[0].error}"
        stages = ", ".join(dict.fromkeys(work.stage for work in backlog))
        return "ok", f"{sum(w.records for w in backlog):,} records wait for {stages}" if backlog else "empty"


def _run(name: str, probe: Callable[[], _Finding], on_error: Status) -> Check:
    try:
        return Check(name, *probe())
    except MemkitError as error:
        return Check(name, on_error, str(error))
