"""What the write gate decided, and why."""

from memkit_core.api.scope import Scope


class GateMethods(Scope):
    pass
