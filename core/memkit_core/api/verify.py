"""Checking an answer against memory."""

from memkit_core.api.scope import Scope


class VerifyMethods(Scope):
    pass
