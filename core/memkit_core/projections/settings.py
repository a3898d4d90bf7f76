"""Where the projections are."""

import os
from dataclasses import dataclass, field

from memkit_core.stores import Location
from memkit_core.text.urls import without_password


@dataclass(frozen=True)
class Chroma:
    """A Chroma server's URL, or a folder for an embedded one."""

    url: Location = field(repr=False)
    #: In an encrypted memory, send the vectors as they are rather than scrambled.
    readable: bool = False

    @property
    def location(self) -> str:
        return without_password(os.fspath(self.url))


@dataclass(frozen=True)
class Neo4j:
    """A Neo4j server's URL, such as neo4j://user:password@host:7687/database."""

    url: str = field(repr=False)
    #: In an encrypted memory, send names and values, rather than only the graph's shape.
    readable: bool = False

    @property
    def location(self) -> str:
        return without_password(self.url)
