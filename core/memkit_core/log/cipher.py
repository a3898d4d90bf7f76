"""Encryption at rest: a master key wraps the store's key, which wraps one data key for each log."""

import hashlib
import os

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from memkit_core.errors import EncryptionError, StoreError
from memkit_core.stores import Store

_STORE_OWNER = "store"
_NONCE = 12
_SHORTEST_KEY = 16


class Cipher:
    """AES-256-GCM under one key; with no key, it changes nothing."""

    def __init__(self, key: bytes) -> None:
        self.key = key
        self._aes = AESGCM(key) if key else None

    def seal(self, data: bytes) -> bytes:
        if self._aes is None:
            return data
        nonce = os.urandom(_NONCE)
        return nonce + self._aes.encrypt(nonce, data, None)

    def open(self, data: bytes) -> bytes:
        if self._aes is None:
            return data
        try:
            return self._aes.decrypt(data[:_NONCE], data[_NONCE:], None)
        except (InvalidTag, ValueError):
            raise EncryptionError("a stored record does not decrypt: it is damaged or was altered") from None

    def digest(self, text: str, size: int = 16) -> str:
        """The opaque name under which a store knows a user, a session or a record."""
        data = text.encode("utf-8", "surrogatepass")
        return hashlib.blake2b(data, digest_size=size, key=self.key, person=b"memkit").hexdigest()

    def new_key(self) -> bytes:
        """A key for one log, or none if this cipher has none."""
        return os.urandom(32) if self.key else b""


class _Lock(msgspec.Struct):
    """The store's own header. It is empty in a store without encryption."""

    salt: bytes = b""
    wrapped: bytes = b""


def unlock(store: Store, master: str | bytes | None) -> Cipher:
    """The store's cipher. Whoever opens a store first decides whether it is encrypted."""
    while (header := store.header(_STORE_OWNER)) is None:
        lock = _Lock() if master is None else _wrap(os.urandom(32), master)
        store.swap_header(_STORE_OWNER, None, msgspec.msgpack.encode(lock))
    lock = msgspec.msgpack.decode(header, type=_Lock)
    if master is None:
        if lock.wrapped:
            raise EncryptionError(f"{store.location} is encrypted; pass its key= or set MEMKIT_KEY")
        return Cipher(b"")
    if not lock.wrapped:
        raise EncryptionError(f"{store.location} is not encrypted; copy it into a new store that has a key")
    wrapper = _stretch(master, lock.salt)
    try:
        return Cipher(wrapper.open(lock.wrapped))
    except EncryptionError:
        raise EncryptionError(f"that is not the key of {store.location}") from None


def rotate(store: Store, cipher: Cipher, master: str | bytes) -> None:
    """Make `master` the only key that opens the store, in one atomic write."""
    if not cipher.key:
        raise EncryptionError(f"{store.location} is not encrypted, so it has no key to rotate")
    lock = msgspec.msgpack.encode(_wrap(cipher.key, master))
    if not store.swap_header(_STORE_OWNER, store.header(_STORE_OWNER), lock):
        raise StoreError("another process rotated the key at the same moment")


def _wrap(key: bytes, master: str | bytes) -> _Lock:
    if len(master) < _SHORTEST_KEY:
        raise EncryptionError(f"a key needs at least {_SHORTEST_KEY} characters or bytes")
    salt = os.urandom(16)
    return _Lock(salt, _stretch(master, salt).seal(key))


def _stretch(master: str | bytes, salt: bytes) -> Cipher:
    secret = master.encode() if isinstance(master, str) else master
    return Cipher(Scrypt(salt, length=32, n=2**15, r=8, p=1).derive(secret))
