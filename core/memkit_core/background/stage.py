"""A stage of background work, and one leased pass of it over one log."""

import logging
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from memkit_core.errors import ConflictError, MemkitError, OutageError, StoreError, UnavailableError, describe
from memkit_core.log.log import ITEMS_SUFFIX, Log, Page
from memkit_core.log.views import consistent_reads
from memkit_core.pacing import yield_to_requests
from memkit_core.records import Record
from memkit_core.records.turns import Turn
from memkit_core.stores import Head, Lease, Progress
from memkit_core.stores.hints import repeatable
from memkit_core.telemetry import observed

logger = logging.getLogger("memkit")

# A batch that is surely at fault gets few attempts, and one that only may be gets many.
_ATTEMPTS = 3
_ATTEMPTS_IN_DOUBT = 30
#: This ends the error of a stage in an outage. `Progress` is a stored format with no other field for that.
_WAITING = "; the work waits"
_LONGEST_BACKOFF = 60.0

#: A step takes a log and its next records, and yields lists of derived records. Each list is
#: appended before the step goes on. A step may see a record again, so its ids must be derived.
Step = Callable[[Log, Sequence[Record]], Iterable[Sequence[Record]]]


@dataclass(frozen=True)
class Stage:
    #: People see this name in the backlog and in warnings.
    label: str
    steps: Sequence[Step]
    #: These steps take the place of the others in a log of items.
    item_steps: Sequence[Step] = field(default=(), kw_only=True)
    #: This function names the model that does the work. Each model has its own cursor in every log.
    model: Callable[[], str] = str
    #: This function blocks until the stage can run, or raises `UnavailableError`.
    prepare: Callable[[], None] = lambda: None
    #: This function tells whether other processes do the work better, so that none of it is waiting here.
    is_replaced: Callable[[], bool] = bool
    #: This function is called after a deletion from a log, to remove the copies kept outside it.
    reconcile: Callable[[Log], object] | None = None
    #: This function removes all of a log's outside copies, so that they can be made afresh.
    discard: Callable[[Log], object] | None = None
    #: This function gets the heads before and after each batch. It returns False if it stopped early.
    finish: Callable[[Log, Head, Head, Callable[[], bool]], bool] = lambda *_: True
    #: A turn is left alone for this many seconds, unless someone flushes.
    delay: float = 0
    batch: int = 256
    #: After an import, an urgent stage runs before the others, because searches lack what it adds.
    urgent: bool = False
    #: A local stage waits for no server, so the urgent stage's thread may run it too.
    local: bool = False
    #: A patient stage takes every `UnavailableError` for an outage, because no batch can cause one.
    patient: bool = False
    #: After this many seconds, a worker is taken for dead and its batch goes to another.
    lease: float = 15

    @property
    def name(self) -> str:
        return f"{self.label}:{self.model()}"


def advance(
    stage: Stage, log: Log, lease: Lease, now: datetime | None, stopping: Callable[[], bool]
) -> tuple[Progress, float]:
    """Work on one batch and on what that adds. Return the new progress and the seconds to wait.

    With no `now`, the stage's delay is waived.
    """
    if log.key.endswith(ITEMS_SUFFIX):
        if not stage.item_steps:
            return Progress(lease.head), 0
        stage = replace(stage, steps=stage.item_steps)
    progress, wait, added = _batch(stage, log, lease.head, lease.progress, now, stopping)
    if added and not wait and progress.done == lease.head:
        # A second pass saves leasing the log again for next to nothing.
        head = Head(lease.head.generation, lease.head.position + added)
        progress, wait, _ = _batch(stage, log, head, progress, now, stopping)
    return progress, wait


def _batch(
    stage: Stage, log: Log, head: Head, progress: Progress, now: datetime | None, stopping: Callable[[], bool]
) -> tuple[Progress, float, int]:
    """Run the steps on one batch. Return the progress, the seconds to wait and the records added."""
    page: Page | None = None
    added = 0
    try:
        if stage.reconcile and head.generation != progress.done.generation:
            stage.reconcile(log)
        page, wait = _without_recent_turns(
            log.page(progress.done.position, head, stage.batch), stage.delay, now
        )
        if page.records:
            # The views are caught up only now, so that they hold every record of the page.
            with consistent_reads(), observed(f"background.{stage.label}", {"records": len(page.records)}):
                for derived in (found for step in stage.steps for found in step(log, page.records)):
                    quiet = all(record.quiet for record in derived)
                    with repeatable():
                        added += sum(log.append(derived, generation=head.generation, quiet=quiet))
                    yield_to_requests()
                    if stopping():
                        return progress, 0, 0
        if not stage.finish(log, progress.done, page.reached, stopping):
            return progress, 0, 0
    except ConflictError:
        return progress, 0, 0  # A deletion voided this work; what remains is read again.
    except Exception as error:  # noqa: BLE001 (it is logged, and listed in the backlog)
        if isinstance(error, StoreError) and stopping():
            # A step may outlast `close()`, and then finds the store closed. The batch is not at fault.
            logger.info("%s was cut short and will be done again: %s", stage.label, describe(error))
            return progress, 0, 0
        return *_after_failure(stage, progress, page, error), 0
    error_text = progress.error.removesuffix(_WAITING) if progress.skipped is not None else ""
    return Progress(page.reached, 0, error_text, progress.skipped), wait, added


def _without_recent_turns(page: Page, delay: float, now: datetime | None) -> tuple[Page, float]:
    if now is not None:
        for count, record in enumerate(page.records):
            age = (now - record.recorded).total_seconds()
            if abs(age) < delay and isinstance(record, Turn):
                reached = Head(page.reached.generation, record.position - 1)
                # A full delay follows any work, so that a model is called at most once in each delay.
                return Page(page.records[:count], reached, 0), delay if count else delay - max(age, 0)
    return page, 0


def _after_failure(
    stage: Stage, progress: Progress, page: Page | None, error: Exception
) -> tuple[Progress, float]:
    unavailable = isinstance(error, UnavailableError)
    outage = isinstance(error, OutageError) or (unavailable and stage.patient)
    cause = describe(error) + (_WAITING if outage else "")
    # The attempts that an outage took are not held against the batch, nor the other way round.
    failures = progress.failures + 1 if outage == progress.error.endswith(_WAITING) else 1
    if page is None or outage or failures < (_ATTEMPTS_IN_DOUBT if unavailable else _ATTEMPTS):
        # `exc_info` is not used, because it would log the error's message, which may quote a user.
        frames = [] if isinstance(error, MemkitError) else traceback.format_tb(error.__traceback__)
        trace = "".join(["\n", *frames]).rstrip()
        logger.warning("%s failed and will be retried: %s%s", stage.label, cause, trace)
        pause = min(2 ** min(failures, 9) / 4, _LONGEST_BACKOFF)
        return progress._replace(failures=failures, error=cause), pause
    logger.error("%s failed %d times and was set aside until retry(): %s", stage.label, failures, cause)
    skipped = progress.done.position if progress.skipped is None else progress.skipped
    return Progress(page.reached, 0, cause, skipped), 0
