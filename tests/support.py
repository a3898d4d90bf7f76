"""Helpers that tests share."""

import os
import secrets
import subprocess
import sys
import textwrap
import zlib
from datetime import UTC, datetime, timedelta

import pytest


class Clock:
    """A clock for `Memory(clock=...)` that moves only when told to."""

    def __init__(self, now=datetime(2025, 3, 3, 9, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **delta):
        self.now += timedelta(**delta)


def word_vectors(texts, size=64):
    """A cheap embedder: texts are near each other when they share words."""
    vectors = [[0.01] * size for _ in texts]
    for vector, text in zip(vectors, texts, strict=True):
        for word in text.lower().split():
            vector[zlib.crc32(word.strip(".,?!").encode()) % size] += 1
    return vectors


def python(script, *args, **options):
    """Start a script in a new interpreter, with its output piped."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, args)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def run_python(script, *args, **options):
    """Run a script in a new interpreter and return what it printed. It must succeed."""
    with python(script, *args, **options) as process:
        try:
            out, err = process.communicate(timeout=150)
        finally:
            process.kill()
    assert process.returncode == 0, err
    return out


def raw_bytes(path):
    """Everything on disk for a SQLite store, journals included.

    Another process reads it: closing the file here would drop this process's locks on it.
    """
    return subprocess.run(["cat", *path.parent.glob(path.name + "*")], capture_output=True, check=True).stdout


def server(name):
    """The URL of a server that scripts/servers.py started. In CI, a missing one is a failure."""
    variable = f"MEMKIT_TEST_{name.upper()}"
    if variable not in os.environ:
        why = os.environ.get(f"{variable}_MISSING", "run the tests with `make test`")
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {name} server: {why}")
    return os.environ[variable]


def empty_store(name, url=None):
    """The URL of a new, empty store on a PostgreSQL or Redis server."""
    url, fresh = url or server(name), f"test_{secrets.token_hex(6)}"
    if name != "postgres":
        return f"{url}?namespace={fresh}"
    import psycopg

    with psycopg.connect(url) as db:
        db.execute(f"CREATE SCHEMA {fresh}")
    return f"{url}?options=-csearch_path%3D{fresh}"
