"""The one place that decides what of a turn may leave its own transcript."""

from memkit_core.records.turns import Turn
from memkit_core.text.secrets import mask, secret_spans

#: Characters of a turn that are indexed. The rest is kept for its transcript.
LONGEST_INDEXED = 200_000


def indexable(turn: Turn) -> str:
    """What is indexed, embedded and recalled: the text and any tool calls, with secrets masked."""
    calls = [f"{call.name}({call.arguments})" for call in turn.tool_calls]
    return mask("\n".join(filter(None, [turn.text, *calls]))[:LONGEST_INDEXED])


def blanked(turn: Turn) -> str:
    """The turn's text with secrets overwritten by "•", so that its offsets are those of `turn.text`."""
    text = turn.text
    for start, end in secret_spans(text):
        text = text[:start] + "•" * (end - start) + text[end:]
    return text
