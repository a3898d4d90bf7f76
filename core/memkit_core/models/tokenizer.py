"""Counts tokens as the target model does."""

from collections.abc import Callable

DEFAULT_ENCODING = "o200k_base"

TokenizerLike = str | Callable[[str], object]


class Tokenizer:
    def __init__(self, tokenizer: TokenizerLike) -> None:
        self._tokenizer = tokenizer


def as_tokenizer(tokenizer: TokenizerLike) -> Tokenizer:
    return Tokenizer(tokenizer)
