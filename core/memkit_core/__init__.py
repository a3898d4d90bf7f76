"""Long-term memory for LLM apps. This package imports no framework and loads no model."""

from memkit_core.api.hits import Hit
from memkit_core.api.memory import Memory
from memkit_core.api.session import Session
from memkit_core.errors import ConflictError, EncryptionError, MemkitError, StoreError
from memkit_core.experience.forgetting import Retention
from memkit_core.facts.fact import Fact
from memkit_core.facts.policy import FactPolicy
from memkit_core.firewall.policy import Firewall, Rule
from memkit_core.firewall.verdicts import Claim, UnverifiedError, Verification
from memkit_core.inspector.figures import Health
from memkit_core.packing.report import BudgetError, Context, Prompt
from memkit_core.projections import Chroma, Neo4j
from memkit_core.records.turns import Message, ToolCall
from memkit_core.upkeep.copying import copy_store
from memkit_core.upkeep.erasure import Receipt

__all__ = [
    "BudgetError",
    "Chroma",
    "Claim",
    "ConflictError",
    "Context",
    "EncryptionError",
    "Fact",
    "FactPolicy",
    "Firewall",
    "Health",
    "Hit",
    "MemkitError",
    "Memory",
    "Message",
    "Neo4j",
    "Prompt",
    "Receipt",
    "Retention",
    "Rule",
    "Session",
    "StoreError",
    "ToolCall",
    "UnverifiedError",
    "Verification",
    "copy_store",
]
