"""Records to bytes and back: a version byte, then MessagePack, sealed with the log's key."""

import functools
import operator
from typing import TypeVar

import msgspec

from memkit_core.errors import StoreError
from memkit_core.log.cipher import Cipher
from memkit_core.records import RECORD_TYPES, Record

_VERSION = b"\x01"
_records: msgspec.msgpack.Decoder[Record] = msgspec.msgpack.Decoder(
    functools.reduce(operator.or_, RECORD_TYPES)
)

T = TypeVar("T")


def encode(value: msgspec.Struct, cipher: Cipher) -> bytes:
    return _VERSION + cipher.seal(msgspec.msgpack.encode(value))


def decode(data: bytes, cipher: Cipher, kind: type[T]) -> T:
    return _decode(data, cipher, msgspec.msgpack.Decoder(kind))


def decode_record(position: int, data: bytes, cipher: Cipher) -> Record:
    record = _decode(data, cipher, _records)
    record.position = position
    return record


def _decode(data: bytes, cipher: Cipher, decoder: "msgspec.msgpack.Decoder[T]") -> T:
    if data[:1] != _VERSION:
        raise StoreError("the store holds a record in a newer format; upgrade memkit")
    try:
        return decoder.decode(cipher.open(data[1:]))
    except msgspec.DecodeError as error:
        raise StoreError(
            f"the store holds a record that is damaged or from a newer memkit: {error}"
        ) from None
