"""The working context for one model call."""

from memkit_core.api.facts import FactMethods
from memkit_core.api.search import SearchMethods
from memkit_core.api.state import StateMethods


class ContextMethods(SearchMethods, FactMethods, StateMethods):
    pass
