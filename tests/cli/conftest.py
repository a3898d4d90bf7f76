import io
import json
import sys
from typing import NamedTuple

import pytest

from memkit_core.cli import main


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def error(self):
        """The one line of a command that failed."""
        assert (self.code, self.out, self.err.count("\n")) == (2, "", 1), self
        return self.err


@pytest.fixture
def memkit(path, capsys, monkeypatch):
    """Runs the command on the store at `path`, without an embedder."""
    monkeypatch.setenv("MEMKIT_STORE", str(path))
    monkeypatch.setenv("MEMKIT_EMBEDDER", "none")
    monkeypatch.chdir(path.parent)

    def run(*arguments, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        return Run(main(list(map(str, arguments))), *capsys.readouterr())

    return run


@pytest.fixture
def file(tmp_path):
    """Writes values as JSON Lines, or bytes as they are."""

    def write(*rows):
        lines = (row if isinstance(row, bytes) else json.dumps(row).encode() + b"\n" for row in rows)
        (tmp_path / "history.jsonl").write_bytes(b"".join(lines))
        return tmp_path / "history.jsonl"

    return write
