"""Chroma as an index of vectors: one collection for each log and model, holding no text."""

import base64
import hashlib
import os
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import chromadb
import filelock
import numpy as np
from chromadb.config import Settings
from chromadb.errors import NotFoundError

from memkit_core.errors import StoreError, UnavailableError
from memkit_core.lazy import lazy
from memkit_core.log.cipher import Cipher
from memkit_core.models.deadline import Deadline
from memkit_core.models.embedder import Vectors
from memkit_core.process import ProcessAware
from memkit_core.projections.settings import Chroma
from memkit_core.records.base import Domains

T = TypeVar("T")

_QUERY_SECONDS = 1.0
_WRITE_SECONDS = 10.0
_PAGE = 1000
# Its ids name the models in use, so that a deletion can find a log's every collection.
_MODELS = "memkit-models"


#: A turn's position in the log, which is all that Chroma knows it by; its domains; and its vectors.
Point = tuple[int, Domains, Vectors]


class ChromaIndex(ProcessAware):
    def __init__(self, settings: Chroma, cipher: Cipher) -> None:
        self.location = settings.location
        self._url = os.fspath(settings.url)
        self._cipher = cipher
        self._scrambled = bool(cipher.key) and not settings.readable
        self._queries, self._writes = Deadline("Chroma"), Deadline("Chroma")
        self._holder = None if "://" in self._url else _lock(Path(self._url).expanduser().resolve())[1]
        self.watch_process()

    def nearest(
        self, owner: str, model: str, vector: Vectors, count: int, scopes: Collection[Domains] | None
    ) -> tuple[list[int], int]:
        """The positions of the nearest turns, and the last position that the index has.

        With `scopes`, only the turns whose domains are one of those.
        """
        where = None if scopes is None else {"scope": {"$in": list(map(self._scope, scopes))}}

        def query() -> tuple[list[int], int]:
            if not (points := self._existing(self._name(owner, model))):
                return [], 0
            found = points.query(self._outgoing(vector[None]), n_results=count, where=where, include=[])
            return list(map(_position, found["ids"][0])), points.metadata["upto"]

        return self._call(self._queries, query, _QUERY_SECONDS)

    def ping(self) -> None:
        self._write(lambda: self._client.heartbeat())

    def reached(self, owner: str, model: str) -> int:
        """How far into the log the collection goes. It keeps this itself, so a lost one starts again."""
        return int(self._write(lambda: self._collection(owner, model).metadata["read"]))

    def add(self, owner: str, model: str, points: Sequence[Point], after: int, read: int) -> None:
        """Add what the log holds between two positions."""
        ids = [f"{position}.{n}" for position, _, vectors in points for n in range(len(vectors))]
        scopes = [{"scope": self._scope(domains)} for _, domains, vectors in points for _ in vectors]

        def write() -> None:
            collection = self._collection(owner, model)
            if collection.metadata["read"] < after:
                raise UnavailableError("a collection was lost, and will be filled again")
            if points:
                collection.upsert(
                    ids, self._outgoing(np.concatenate([vectors for *_, vectors in points])), scopes
                )
            upto = max([collection.metadata["upto"], *(position for position, *_ in points)])
            collection.modify(metadata={"read": read, "upto": upto})

        self._write(write)

    def keep_only(self, owner: str, positions: Collection[int]) -> None:
        """Delete a log's other vectors, of every model."""
        for model in self._write(lambda: self._models().get(include=[])["ids"]):
            name = f"memkit-{self._cipher.digest(owner + model)}"
            collection = self._write(partial(self._existing, name))
            if collection and positions:
                self._prune(collection, positions)
            elif collection:
                self._write(partial(self._client.delete_collection, name))

    def _prune(self, collection: Any, positions: Collection[int]) -> None:
        held: list[str] = []
        while page := self._write(partial(collection.get, include=[], limit=20 * _PAGE, offset=len(held)))[
            "ids"
        ]:
            held += page
        doomed = [id_ for id_ in held if _position(id_) not in positions]
        for start in range(0, len(doomed), _PAGE):
            self._write(partial(collection.delete, doomed[start : start + _PAGE]))

    def after_fork_in_child(self) -> None:
        vars(self).pop("_client", None)  # Its connections are the parent's.

    @lazy
    def _client(self) -> Any:
        settings = Settings(anonymized_telemetry=False)
        if self._holder:
            return chromadb.PersistentClient(Path(self._url).expanduser().resolve(), settings)
        url, headers = urlsplit(self._url), {}
        if url.password:
            login = unquote(f"{url.username}:{url.password}").encode()
            headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        secure = url.scheme == "https"
        port = url.port or (443 if secure else 8000)
        return chromadb.HttpClient(url.hostname or "", port, secure, headers, settings)

    def _write(self, call: Callable[[], T]) -> T:
        return self._call(self._writes, call, _WRITE_SECONDS)

    def _call(self, deadline: Deadline, call: Callable[[], T], seconds: float) -> T:
        if self._holder not in (None, os.getpid()):
            raise UnavailableError("an embedded Chroma folder stays with the process that opened it")
        return deadline.call(call, seconds)

    def _existing(self, name: str) -> Any:
        try:
            return self._client.get_collection(name, embedding_function=None)
        except NotFoundError:
            return None

    def _collection(self, owner: str, model: str) -> Any:
        name = self._name(owner, model)
        if found := self._existing(name):
            return found
        self._models().upsert([self._model_key(model)], [[0.0]])
        # Vectors have unit length, so the default distance orders them as the cosine does.
        return self._client.get_or_create_collection(
            name, metadata={"read": 0, "upto": 0}, embedding_function=None
        )

    def _models(self) -> Any:
        return self._client.get_or_create_collection(
            f"{_MODELS}-{self._cipher.digest('')}", embedding_function=None
        )

    def _model_key(self, model: str) -> str:
        return self._cipher.digest(f"{model} {self._scrambled}")

    def _name(self, owner: str, model: str) -> str:
        return f"memkit-{self._cipher.digest(owner + self._model_key(model))}"

    def _scope(self, domains: Domains) -> str:
        return self._cipher.digest(repr(sorted(domains)), size=8)

    def _outgoing(self, vectors: Vectors) -> Vectors:
        return vectors @ _rotation(self._cipher.key, vectors.shape[1]) if self._scrambled else vectors


@cache
def _lock(folder: Path) -> tuple[filelock.BaseFileLock, int]:
    """Held until the process ends: two processes in one folder lose vectors, and nothing warns."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    lock = filelock.FileLock(folder / "memkit.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise StoreError(f"another process has the Chroma folder {folder}; share a Chroma server") from None
    return lock, os.getpid()


@cache
def _rotation(key: bytes, width: int) -> Vectors:
    """A secret rotation keeps every distance, but the model's own vectors no longer match."""
    noise = np.frombuffer(hashlib.shake_256(b"rotation" + key).digest(width * width), np.int8)
    rotation, triangle = np.linalg.qr(noise.reshape(width, width) + 0.5)
    return np.asarray(rotation * np.sign(np.diag(triangle)), np.float32)


def _position(id_: str) -> int:
    return int(id_.partition(".")[0])
