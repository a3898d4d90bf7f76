"""Four processes serve 1,000 users on each store: first for speed, then while things are killed.

    python -m benchmarks.fleet [--stores sqlite postgres redis] [--users 1000] [--rates 100 150]

It starts its own servers on loopback. docs/deployment.md gives the method.
"""

import argparse
import gc
import logging
import multiprocessing
import os
import random
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np

from benchmarks import synthetic
from benchmarks.fleet_seed import HashEmbedder, finish_housekeeping, seed
from memkit_core import Memory, Session, StoreError
from scripts import servers

SERVING = 4
#: A chat's turn is one context and two writes; now and then an app also checks an answer or shows a page.
MIX = {"add": 60, "context": 30, "verify": 5, "messages": 5}
CACHE_BYTES = 64 << 20

spawn = multiprocessing.get_context("spawn")


def open_memory(options: dict) -> Memory:
    """Open a memory that leaves background work to the worker, and keep trying during an outage."""
    logging.disable()
    while True:
        try:
            return Memory(**options, embedder=HashEmbedder(), cache_bytes=CACHE_BYTES, background=False)
        except StoreError:
            time.sleep(0.2)


def work(options: dict, idle: bool) -> None:
    if idle:  # A real fleet's worker has cores of its own, so here it must not slow the requests.
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    open_memory(options).work()


def operate(chat: Session, kind: str, id_: str, text: str, question: str) -> str:
    """Make one request, and return what the user was shown."""
    if kind == "add":
        role = "assistant" if id_[-1] in "13579" else "user"
        return chat.add(f"{text} Noted by {chat.user_id}.", role, id=id_)
    if kind == "context":
        return chat.context(f"{question} Who noted it?").text
    if kind == "verify":
        return repr(chat.verify("Your order KX-1 was signed for on 3 March.").claims)
    return repr(chat.messages(last=20))


def warm_up() -> None:
    """Load the tokenizer and compile the language patterns, as a process's first requests would."""
    with Memory(embedder=HashEmbedder(), background=False) as memory:
        chat = memory.session("warm-up", "live")
        for turn, question in islice(zip(synthetic.turns("warm-up"), synthetic.questions(), strict=True), 40):
            for kind in MIX:
                operate(chat, kind, turn.id, turn.text, question)
    gc.freeze()


def serve(options: dict, users: int, rate: float, seconds: float, journal: Path, ready) -> None:
    """Make requests on a schedule, and time each from when it was due, so that a stall counts in full."""
    memory, chance = open_memory(options), random.Random(journal.name)
    turns, questions = synthetic.turns(journal.name), synthetic.questions()
    warm_up()
    ready.wait()
    start = time.monotonic() + chance.random() / rate
    with journal.open("w", buffering=1) as file:
        for n in range(int(rate * seconds)):
            user, id_ = f"user{chance.randrange(users)}", f"{journal.name}.{n}"
            [kind] = chance.choices(list(MIX), list(MIX.values()))
            request = partial(
                operate, memory.session(user, "live"), kind, id_, next(turns).text, next(questions)
            )
            time.sleep(max(0, start + n / rate - time.monotonic()))
            shown, failures = retried(request)
            leaked = bool(set(re.findall(r"Noted by (user\d+)\.", shown)) - {user})
            print(kind, user, id_, time.monotonic() - start - n / rate, failures, int(leaked), file=file)
    memory.close()


def retried(request: Callable[[], str]) -> tuple[str, int]:
    for failures in range(600):
        try:
            return request(), failures
        except StoreError:
            time.sleep(0.1)
    raise TimeoutError("the store did not come back")


class Fleet:
    def __init__(self, stack: ExitStack, options: dict, users: int, folder: Path, idle: bool) -> None:
        self.options, self.users, self.folder, self.stack = options, users, folder, stack
        self.journals = (folder / f"journal{n}" for n in count())
        self.start_worker = partial(self.start, work, options, idle)
        self.worker = self.start_worker()

    def start(self, target: Callable, *arguments: object):
        process = spawn.Process(target=target, args=arguments)
        process.start()
        self.stack.callback(process.join)
        self.stack.callback(process.kill)
        return process

    def serving(self, processes: int, rate: float, seconds: float) -> dict:
        ready, journals = spawn.Barrier(processes + 1), [next(self.journals) for _ in range(processes)]
        arguments = self.options, self.users, rate / SERVING, seconds
        started = {journal: self.start(serve, *arguments, journal, ready) for journal in journals}
        ready.wait(120)
        return started

    def wait_for_worker(self) -> float:
        """Wait until the worker has caught up, and return how many seconds that took."""
        start = time.monotonic()
        with open_memory(self.options) as memory:
            while memory.backlog():
                if time.monotonic() > start + 900:
                    raise TimeoutError(f"the backlog does not drain: {memory.backlog()[:3]}")
                time.sleep(0.5)
        return time.monotonic() - start


def rows(journals) -> list[list[str]]:
    return [
        row
        for journal in journals
        for line in journal.read_text().splitlines()
        if len(row := line.split()) == 6
    ]


def finish(processes: dict) -> None:
    for process in processes.values():
        process.join()
        if process.exitcode:
            raise RuntimeError("a serving process failed")


def speed(fleet: Fleet, name: str, rates: list[int], seconds: float) -> None:
    for rate in rates:
        finish(processes := fleet.serving(SERVING, rate, seconds))
        done = rows(processes)
        p50, p99 = np.percentile([float(row[3]) * 1000 for row in done], [50, 99])
        reads = np.median([float(row[3]) * 1000 for row in done if row[0] == "context"])
        print(
            f"| {name} | {rate} | {p50:.1f} | {reads:.1f} | {p99:.0f} | {fleet.wait_for_worker():.1f} |",
            flush=True,
        )


def kill_while_serving(fleet: Fleet, name: str, killable: list[servers.Server], seconds: float) -> None:
    processes, pause = fleet.serving(SERVING, 100, seconds), seconds / (len(killable) + 5)
    for _ in range(2):
        time.sleep(pause)
        processes.pop(next(iter(processes))).kill()
        processes |= fleet.serving(1, 100, seconds / 2)
        fleet.worker.kill()
        fleet.worker = fleet.start_worker()
    for server in killable:
        time.sleep(pause)
        if not any(process.is_alive() for process in processes.values()):
            raise RuntimeError("the requests ended before every server was killed; raise --seconds")
        server.kill()
        time.sleep(1)
        server.start()
    finish(processes)
    fleet.wait_for_worker()
    done = rows(fleet.folder.glob("journal*"))
    acknowledged = {(row[1], row[2]) for row in done if row[0] == "add"}
    with open_memory(fleet.options) as memory:
        users = (f"user{n}" for n in range(fleet.users))
        stored = [(user, message) for user in users for message in memory.session(user, "live").messages()]
    copies = Counter((user, message.id) for user, message in stored)
    lost, doubled = len(acknowledged - copies.keys()), sum(n > 1 for n in copies.values())
    leaks = sum(int(row[5]) for row in done) + sum(not m.text.endswith(f" {user}.") for user, m in stored)
    retries = sum(int(row[4]) > 0 for row in done)
    print(f"| {name} | {len(acknowledged):,} | {retries} | {lost} | {doubled} | {leaks} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--stores", nargs="+", default=["sqlite", "postgres", "redis"])
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=1000, help="the turns that each user starts with")
    parser.add_argument("--rates", nargs="*", type=int, default=[100, 150])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--projections", action="store_true", help="kill Chroma and Neo4j too")
    parser.add_argument("--busy-machine", action="store_true", help="give the worker a normal priority")
    args = parser.parse_args()
    for name in args.stores:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            killable = [] if name == "sqlite" else [getattr(servers, name)(stack)]
            options = {"store": killable[0].url if killable else folder / "memory.db"}
            if args.projections:
                killable += [servers.chroma(stack), servers.neo4j(stack)]
                options |= {"chroma": killable[-2].url, "neo4j": killable[-1].url}
            seed(options, args.users, args.turns)
            finish_housekeeping(name, options["store"])
            fleet = Fleet(stack, options, args.users, folder, idle=not args.busy_machine)
            print("\n| Store | Operations/s | Median ms | context() ms | p99 ms | Backlog s |")
            speed(fleet, name, args.rates, args.seconds)
            print("\n| Store | Acknowledged writes | Requests retried | Lost | Doubled | Leaks |")
            kill_while_serving(fleet, name, killable, max(args.seconds / 2, 8 * (len(killable) + 1)))


if __name__ == "__main__":
    main()
