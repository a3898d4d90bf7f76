import gc
import importlib.util
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from memkit_core import Memory
from support import Clock, empty_store

os.environ.update(ANONYMIZED_TELEMETRY="False", HF_HUB_DISABLE_TELEMETRY="1", LANGSMITH_TRACING="false")
os.environ.pop("MEMKIT_KEY", None)
os.environ.pop("MEMKIT_STORE", None)
if importlib.util.find_spec("llama_index"):
    shipped = Path(importlib.util.find_spec("llama_index.core").origin).parent / "_static/tiktoken_cache"
    os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(shipped))

# The frameworks leave so many objects that the usual rate of collections takes a tenth of the tests' time.
gc.set_threshold(50_000)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=HealthCheck,
)
settings.load_profile("seeded")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def memory(path):
    """A memory in a file, without an embedder. Tests of recall by meaning open their own."""
    with Memory(path, embedder=None) as opened:
        yield opened


@pytest.fixture
def chat(memory):
    return memory.session("ana", "monday")


@pytest.fixture(params=["postgres", "pgbouncer", "redis", "redis_cluster"])
def server_url(request):
    """An empty store on each kind of server."""
    return empty_store(request.param)
