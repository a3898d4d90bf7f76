import pytest

from memkit_core import Memory
from support import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def memory(path, clock):
    with Memory(path, embedder=None, background=False, clock=clock) as opened:
        yield opened
