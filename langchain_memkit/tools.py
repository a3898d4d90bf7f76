"""Tools with which an agent searches, adds to and corrects its user's memory."""

from typing import Unpack

from langchain_core.tools import BaseTool, StructuredTool

from langchain_memkit.sessions import Scope, Sessions, Store
from memkit_core import tools


def memory_tools(store: Store, **scope: Unpack[Scope]) -> list[BaseTool]:
    """Search, remember and correct. The user comes from `user_id=` or the run, never from the model."""
    return tools_for(Sessions(store, **scope))


def tools_for(sessions: Sessions) -> list[BaseTool]:
    functions = tools.memory_tools(lambda: sessions.of_run(session_id="tools"))
    return [StructuredTool.from_function(function, parse_docstring=True) for function in functions]
