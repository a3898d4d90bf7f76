"""Keeps the password of a server's URL out of errors, logs and saved objects."""

import re
from urllib.parse import unquote

from memkit_core.errors import StoreError

_IN_AUTHORITY = re.compile(r"(?<=://)([^:/@]*):([^/?#@]*)@")
_IN_QUERY = re.compile(r"(?i)(?<=[?&])\w*password=([^&]*)&?")


def without_password(url: str) -> str:
    """Refuses a URL so ambiguous that a driver could take part of its password for the host."""
    before, at, _ = url.partition("://")[2].rpartition("@")
    if at and re.search("[/?#@]", before):
        raise StoreError("the URL's user name or password holds one of / ? # @; percent-encode it")
    bare = _IN_AUTHORITY.sub(lambda match: match[1] and f"{match[1]}@", url, count=1)
    return _IN_QUERY.sub("", bare).rstrip("?&")


def failure(url: str, error: BaseException) -> str:
    """What went wrong at a server, in words that are safe to show."""
    cause = " ".join(str(error).split()) or type(error).__name__
    passwords = [match[2] for match in _IN_AUTHORITY.finditer(url)] + _IN_QUERY.findall(url)
    for password in filter(None, passwords):
        cause = cause.replace(password, "***").replace(unquote(password), "***")
    return f"{without_password(url)}: {cause}"
