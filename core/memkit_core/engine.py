"""What one open memory is made of. Its sessions and its background stages share it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from memkit_core.facts.policy import FactPolicy
from memkit_core.firewall.policy import Firewall
from memkit_core.log.audit import Audit
from memkit_core.log.log import Logs
from memkit_core.log.views import Views
from memkit_core.models.chat import ChatModel
from memkit_core.models.embedder import Embedder
from memkit_core.models.reranker import Reranker
from memkit_core.models.tokenizer import Tokenizer

if TYPE_CHECKING:
    from memkit_core.projections.chroma import ChromaIndex
    from memkit_core.projections.neo4j import Neo4jGraph


@dataclass(frozen=True)
class Engine:
    logs: Logs
    views: Views
    audit: Audit
    #: The time now, in UTC.
    now: Callable[[], datetime]
    embedder: Embedder | None
    llm: ChatModel | None
    tokenizer: Tokenizer
    reranker: Reranker | None
    #: Rewrites a question into more searches.
    expander: ChatModel | None
    facts: FactPolicy
    firewall: Firewall
    #: Seconds that a statement waits, in case it is taken back, before it is promoted.
    confirmation_window: float
    chroma: "ChromaIndex | None"
    neo4j: "Neo4jGraph | None"
    #: When each warning that every turn would repeat may next be logged.
    quiet_until: dict[str, float] = field(default_factory=dict)
