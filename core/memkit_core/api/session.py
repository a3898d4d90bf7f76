"""The handle on one conversation."""

from memkit_core.api.experience import ExperienceMethods
from memkit_core.api.gate import GateMethods
from memkit_core.api.hits import HitMethods
from memkit_core.api.verify import VerifyMethods


class Session(HitMethods, ExperienceMethods, GateMethods, VerifyMethods):
    """One conversation of one user, and the only way to that user's memory.

    Get one from `Memory.session()`. It is cheap, holds no data and is safe to share between threads.
    """
