"""Keeping memory healthy."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from memkit_core.api.scope import Opened, asynchronous
from memkit_core.errors import ConflictError, MemkitError, describe
from memkit_core.experience.forgetting import Forgotten, Retention
from memkit_core.log.log import AUDIT_SUFFIX, Log
from memkit_core.records.experience import Note, Summary
from memkit_core.stores.room import making_room
from memkit_core.upkeep.maintenance import Round

logger = logging.getLogger("memkit")


@dataclass(frozen=True)
class MaintenanceReport:
    #: How many users were worked on, and how many had nothing new.
    users: int
    unchanged: int
    #: How many of these were made.
    summaries: int
    notes: int
    #: How many records of each kind were deleted.
    forgotten: Mapping[str, int]
    #: What failed or is unfinished. The next call takes it up again.
    errors: tuple[str, ...]


class MaintenanceMethods(Opened):
    @making_room()
    def maintain(
        self, retention: Retention | None = None, *, user_id: str | None = None, shared: bool = False
    ) -> MaintenanceReport:
        """Renew what was used, summarise, reflect and retry failed work, for every user or for one.

        Only a `retention` policy deletes anything. It is safe to call at any time, from any process.
        With `shared`, it works on shared spaces instead, so a policy for users never deletes from those.
        """
        logs = self._maintained(Retention() if retention is None else retention, user_id, shared)
        self._engine.audit.flush()
        behind = {work.user_id for work in self._worker.backlog() if work.error}
        self._worker.retry()
        users = unchanged = 0
        made, forgotten, errors = Counter[type](), Counter[str](), list[str]()
        for name, log in logs.items():
            work = Round(self._engine, self._worker, log, retention)
            try:
                if name not in behind and not work.is_due():
                    unchanged += 1
                    continue
                work.run()
                users += 1
            except ConflictError:
                errors.append("a user's memory was erased from meanwhile")
            except MemkitError as error:
                logger.warning("maintenance of a user failed: %s", describe(error))
                errors.append(describe(error))
            made.update(map(type, work.made))
            forgotten += work.forgotten
        if retention and (life := retention.ttl.get("audit")):
            forgotten += Counter(audit=self._expire_trails(life, user_id, shared))
        left = self._engine.logs.store.scrub()  # It also frees the space of what was cleared.
        errors += left if forgotten else []
        errors += [f"{work.stage}: {work.error}" for work in self._worker.backlog() if work.error]
        self._worker.wake()
        return MaintenanceReport(
            users, unchanged, made[Summary], made[Note], dict(forgotten), (*dict.fromkeys(errors),)
        )

    def preview(
        self, retention: Retention, *, user_id: str | None = None, shared: bool = False
    ) -> dict[str, list[Forgotten]]:
        """What `maintain(retention)` would delete now, by user. It deletes nothing."""
        logs = self._maintained(retention, user_id, shared)
        rounds = {name: Round(self._engine, self._worker, log, retention) for name, log in logs.items()}
        return {name: going for name, work in rounds.items() if (going := work.preview())}

    amaintain = asynchronous(maintain)
    apreview = asynchronous(preview)

    def _expire_trails(self, life: timedelta, user_id: str | None, shared: bool) -> int:
        """An erased log no longer says whose it was, so a policy for users takes its trail."""
        audit, before = self._engine.audit, self._engine.now() - life
        if user_id is not None:
            return audit.expire(audit.trail(self._log_of(user_id, shared=shared)), before)
        trails = (log for log in self._engine.logs.everything() if log.key.endswith(AUDIT_SUFFIX))
        owners = (
            (trail, self._engine.logs.at(trail.key.removesuffix(AUDIT_SUFFIX)).owner) for trail in trails
        )
        return sum(
            audit.expire(t, before) for t, owner in owners if shared == bool(owner and owner.kind == "shared")
        )

    def _maintained(self, retention: object, user_id: str | None, shared: bool) -> dict[str, Log]:
        if not isinstance(retention, Retention):
            raise TypeError(f"retention must be a Retention, not {type(retention).__name__}")
        every, kind = self._engine.logs, "shared" if shared else "user"
        logs = every if user_id is None else [every.at(self._log_of(user_id, shared=shared).key)]
        return {owner.name: log for log in logs if (owner := log.owner) and owner.kind == kind}
