"""Lays the entity graph out as trees that grow from left to right, the user's first."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from memkit_core.inspector.dossier import Entity
from memkit_core.records.facts import USER

_MOST_NODES = 40
_MOST_BRANCHES = 12
_COLUMNS = 4


class Node(NamedTuple):
    entity: Entity
    is_user: bool
    column: int
    row: float


class Link(NamedTuple):
    source: Node
    target: Node
    label: str


class Drawing(NamedTuple):
    nodes: list[Node]
    links: list[Link]
    rows: int
    #: The entities that have no relation or no room, best known first.
    others: list[Entity]


def draw(entities: Mapping[str, Entity], relations: Mapping[tuple[str, str], set[str]]) -> Drawing:
    trees = _Trees(entities, relations)
    nodes = trees.nodes
    links = [
        Link(nodes[source], nodes[target], ", ".join(sorted(names)))
        for (source, target), names in relations.items()
        if source in nodes and target in nodes
    ]
    others = sorted((entities[key] for key in entities if key not in nodes), key=lambda e: -e.facts)
    return Drawing(list(nodes.values()), links, trees.rows, others)


class _Trees:
    def __init__(self, entities: Mapping[str, Entity], relations: Mapping[tuple[str, str], set[str]]) -> None:
        self.nodes: dict[str, Node] = {}
        self.rows = 0
        self._entities = entities
        self._near: dict[str, set[str]] = defaultdict(set)
        self._branches: dict[str, list[str]] = {}
        for source, target in relations:
            self._near[source].add(target)
            self._near[target].add(source)
        targets = {target for _, target in relations}
        for root in sorted(self._near, key=lambda key: (key != USER, key in targets, *self._rank(key))):
            if self._unplaced(root) and root not in self._branches and len(self._branches) + 2 <= _MOST_NODES:
                self._grow(root)
                self._place(root, 0)

    def _rank(self, key: str) -> tuple[int, int, str]:
        return -len(self._near[key]), -self._entities[key].facts, key

    def _unplaced(self, key: str) -> list[str]:
        return [other for other in self._near[key] if other not in self._branches]

    def _grow(self, root: str) -> None:
        self._branches[root] = []
        level = [root]
        for _ in range(1, _COLUMNS):
            for key in level:
                room = min(_MOST_BRANCHES, _MOST_NODES - len(self._branches))
                self._branches[key] = sorted(self._unplaced(key), key=self._rank)[:room]
                self._branches |= {branch: [] for branch in self._branches[key]}
            level = [branch for key in level for branch in self._branches[key]]

    def _place(self, key: str, column: int) -> float:
        rows = [self._place(branch, column + 1) for branch in self._branches[key]]
        if not rows:
            rows, self.rows = [self.rows], self.rows + 1
        row = (rows[0] + rows[-1]) / 2
        self.nodes[key] = Node(self._entities[key], key == USER, column, row)
        return row
