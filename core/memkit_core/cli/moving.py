"""The commands that move memories in, out and across."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from memkit_core.cli.digesting import digest
from memkit_core.cli.options import Place, Shared, Zone
from memkit_core.cli.output import Result, counted, progress
from memkit_core.upkeep.copying import copy_store
from memkit_core.upkeep.transfer.importing import Request, read_file
from memkit_core.upkeep.transfer.times import DateOrder


def import_(
    file: Annotated[Path, Argument(help="JSON or JSON Lines.")],
    place: Place,
    user: Annotated[str | None, Option(help="Whose it becomes. By default, whose the file says.")] = None,
    session: Annotated[str | None, Option(help="The session for a file of one conversation.")] = None,
    domain: Annotated[str | None, Option(help="Keep the messages in this domain.")] = None,
    shared: Shared = False,
    timezone: Zone = "UTC",
    date_order: Annotated[DateOrder | None, Option(help="How to read a date such as 01/02/2024.")] = None,
    wait: Annotated[bool, Option(help="Extract facts and embed now, or leave it to the app.")] = True,
) -> Result:
    """Add what is new in a file of OpenAI-style or LangChain messages, or in an export."""
    request = Request(user, session, shared, domain, timezone, date_order, place.acting)
    with progress("Reading"):  # First, so that a bad file leaves no empty store behind.
        arrivals = read_file(file, request, datetime.now(UTC))
    with place.open(create=True) as memory:
        with progress("Importing") as update:
            done = memory._import(arrivals, request.actor, update)
        if wait:
            digest(memory, arrivals)
    sessions = sum(map(len, done.sessions.values()))
    view = [f"Added {counted(done.added)}. Sessions: {sessions:,}. Already there: {done.known:,}."]
    return Result(done, view + [f"Left out, as erased here: {done.erased:,}."] * bool(done.erased))


def export(
    file: Annotated[Path, Argument(help="The JSON Lines file to write.")],
    place: Place,
    user: Annotated[str | None, Option(help="Only this user. By default, all users and spaces.")] = None,
    shared: Shared = False,
) -> Result:
    """Write memories to a file that import reads back whole. It is not masked or encrypted."""
    with place.open() as memory, progress("Exporting") as update:
        counts = memory.export(file, user, shared=shared, actor=place.acting, progress=update)
    return Result({"file": str(file), "records": counts}, [f"Wrote {counted(counts)} to {file}."])


def copy(
    source: Annotated[str, Argument(help="A path or URL. Its key is in MEMKIT_KEY.")],
    target: Annotated[str, Argument(help="A new store. Its key is in MEMKIT_TARGET_KEY, or is the same.")],
) -> Result:
    """Copy a whole store into another, and verify it. Run it again to resume or to catch up."""
    key, target_key = (os.environ.get(name) or None for name in ("MEMKIT_KEY", "MEMKIT_TARGET_KEY"))
    with progress("Copying") as update:
        done = copy_store(source, target, key=key, target_key=target_key, progress=update)
    return Result(
        done, [f"Wrote {done.written:,} records and verified {done.verified:,}, in {done.logs:,} logs."]
    )
