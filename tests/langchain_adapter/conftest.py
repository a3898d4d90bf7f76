import pytest

from langchain_adapter.scripted import ScriptedModel
from memkit_core import Memory


@pytest.fixture(autouse=True)
def _no_embedder(monkeypatch):
    """The memories that adapters open for themselves recall by keyword, which is quicker."""
    monkeypatch.setitem(Memory.__init__.__kwdefaults__, "embedder", None)


@pytest.fixture
def llm():
    return ScriptedModel()


@pytest.fixture
def ids(memory):
    return {"store": memory, "user_id": "ana", "session_id": "monday"}
