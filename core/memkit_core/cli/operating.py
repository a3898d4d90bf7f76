"""The commands that keep a memory running."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from memkit_core.api.checkup import Check
from memkit_core.cli.options import Embedder, Place, model
from memkit_core.cli.output import Result, Table, progress, say, table
from memkit_core.errors import MemkitError
from memkit_core.models.embedder import DEFAULT_MODEL, as_embedder
from memkit_core.models.tokenizer import DEFAULT_ENCODING, as_tokenizer


def doctor(place: Place) -> Result:
    """Check the store, clock, projections, models and backlog. Exits with 1 if any fails."""
    try:
        with progress("Checking"), place.open() as memory:
            checks = memory.checkup()
    except MemkitError as error:
        checks = [Check("store", "failed", str(error))]
    ok = all(check.status != "failed" for check in checks)
    rows = [(check.name, check.status, check.detail) for check in checks]
    view: list[str | Table] = [Table(["check", "status", "detail"], rows)]
    if any(check.name in ("embedder", "tokenizer") and check.status == "warning" for check in checks):
        view.append("\nmemkit prefetch downloads what is missing, or says why it cannot.")
    return Result({"ok": ok, "checks": checks}, view, ok)


def prefetch(
    embedder: Embedder = DEFAULT_MODEL,
    tokenizer: Annotated[str, Option(help="A tiktoken encoding, or a model's name.")] = DEFAULT_ENCODING,
) -> Result:
    """Download the embedder and the tokenizer's vocabulary, for use offline."""
    with progress("Fetching the vocabulary"):
        as_tokenizer(tokenizer).prefetch()
    if loaded := as_embedder(model(embedder)):
        with progress("Fetching the embedder"):
            loaded.prepare()
    ready = {"embedder": model(embedder), "tokenizer": tokenizer}
    return Result(ready, [f"The {what} {name} is on disk." for what, name in ready.items() if name])


def worker(place: Place) -> Result:
    """Share the background work of every process on the store, until SIGTERM or Ctrl-C."""
    # On a server it may well start before the app does. A missing file is a slip.
    with place.open(create="://" in (place.store or "")) as memory, suppress(KeyboardInterrupt):
        say(f"working on {memory.location}")
        memory.work()
    return Result({"store": memory.location}, ["Stopped."])


def backlog(
    place: Place,
    retry: Annotated[bool, Option("--retry", help="First queue again what was set aside.")] = False,
) -> Result:
    """List the background work that is waiting, failing or set aside."""
    with place.open() as memory:
        if retry:
            memory.retry()
        found = memory.backlog()
    rows = (
        (
            work.stage,
            work.user_id or "",
            work.records,
            "set aside" if work.set_aside else "waiting",
            work.error,
        )
        for work in found
    )
    columns = ["stage", "user", "records", "state", "error"]
    return Result({"backlog": found}, [table(columns, rows, "Nothing is waiting.")])
