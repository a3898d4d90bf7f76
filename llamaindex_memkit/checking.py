"""What guarded engines and guarded agents have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from llamaindex_memkit.memory import MemkitMemory
from memkit_core import UnverifiedError, Verification
from memkit_core.adapters import Policy, Screen, Spans


@dataclass(frozen=True)
class Checking:
    """How an app asked for its answers to be checked."""

    policy: Policy | None
    on_verification: Callable[[Verification], object] | None

    def whole(self, screen: Screen, answer: str) -> Verification:
        with self._told(screen):
            return screen.whole(answer)

    def finish(self, screen: Screen) -> str:
        with self._told(screen):
            return screen.finish()

    @contextmanager
    def _told(self, screen: Screen) -> Iterator[None]:
        tell = self.on_verification or (lambda _: None)
        try:
            yield
        except UnverifiedError as error:
            tell(error.verification)
            raise
        tell(screen.verification)


def refused_spans(screen: Screen) -> Spans:
    """The refused parts of what was shown. Every other policy has taken them out."""
    return screen.verification.spans if screen.policy == "flag" else ()


def required_memory(memory: object) -> MemkitMemory:
    if not isinstance(memory, MemkitMemory):
        raise TypeError(f"a guard needs memory= to be a MemkitMemory, not {type(memory).__name__}")
    return memory
