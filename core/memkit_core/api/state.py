"""A session's own state."""

from memkit_core.api.scope import Scope


class StateMethods(Scope):
    pass
