"""A count of tokens that needs no vocabulary, and errs on the high side."""


def estimate(text: str, encoding: str) -> int:
    return len(text.encode("utf-8", "surrogatepass")) // 3 + 1
