"""What is known, and on what evidence."""

from memkit_core.api.scope import Scope


class FactMethods(Scope):
    pass
