"""Long-term memory for LLM apps. This package imports no framework and loads no model."""

from memkit_core.api.memory import Memory
from memkit_core.api.session import Session
from memkit_core.errors import ConflictError, EncryptionError, MemkitError, StoreError
from memkit_core.facts.policy import FactPolicy
from memkit_core.firewall.policy import Firewall
from memkit_core.records.turns import Message, ToolCall

__all__ = [
    "ConflictError",
    "EncryptionError",
    "FactPolicy",
    "Firewall",
    "MemkitError",
    "Memory",
    "Message",
    "Session",
    "StoreError",
    "ToolCall",
]
