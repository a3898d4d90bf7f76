"""Tools with which an agent searches, adds to and corrects its user's memory."""

from typing import Unpack

from langchain_core.tools import BaseTool, StructuredTool

from langchain_memkit.sessions import session_of_run
from memkit_core import tools
from memkit_core.adapters import Link, Scope, StoreLike


def memory_tools(store: StoreLike, **scope: Unpack[Scope]) -> list[BaseTool]:
    """Search, remember and correct. The user comes from `user_id=` or the run, never from the model."""
    return tools_for(Link(store, **scope))


def tools_for(link: Link) -> list[BaseTool]:
    functions = tools.memory_tools(lambda: session_of_run(link, session_id="tools"))
    return [StructuredTool.from_function(function, parse_docstring=True) for function in functions]
