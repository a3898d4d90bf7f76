"""A request that is the last one plus new messages, and the memory that those need."""

from collections.abc import Iterable, Sequence
from itertools import dropwhile, pairwise

from msgspec.structs import replace

from memkit_core.packing.block import dated
from memkit_core.packing.call import Call, Fitted
from memkit_core.packing.compacting import rebuilt
from memkit_core.packing.exchanges import tokens_of
from memkit_core.packing.layout import Layout, digest, texts_in, told_by, with_block
from memkit_core.packing.limits import SHORTENED
from memkit_core.records.turns import Message

#: After more new messages than this, as from an import, the last request is not worth extending.
_MOST_NEW = 500
#: A limit that has risen by this much is worth a rebuild, to bring history back.
_RAISED = 1.5
#: New results are shortened in place if they can have this much of the prompt.
_LEAST_FOR_RESULTS = 0.25


def grown(call: Call, last: Layout) -> Fitted | None:
    """The last request extended, or compacted if it is full. None if its history is another one now."""
    start = call.conversation.place_of(last.first, last.start)
    if start is None or not 0 <= len(call.conversation) - start - last.size <= _MOST_NEW:
        return None
    if last.start and call.limit(0) > _RAISED * last.allowed:
        return None
    window = call.conversation.since(start)
    new = window[last.size :]
    # A result that comes late would take the place of its stand-in.
    if last.size and (digest(window[: last.size]) != last.digest or (new and new[0].role == "tool")):
        return None
    layout = replace(
        last,
        start=start,
        thinking_from=last.thinking_from if _is_signed(call, last, new) else len(window),
        ambiguous=(last.ambiguous or _is_overtaken(window[: last.size], new)) and not _has_answer(new),
        asked="" if new else last.asked,
    )
    place = _place_for_memory(call, last, new, start)
    if place is not None and not new:
        if last.built == last.size:
            return None
        layout = replace(layout, blocks=tuple(block for block in last.blocks if block.place != place))
    fitted = Fitted(layout, window, call.fitter.paired(call.entries(layout, window)))
    if place is not None:
        return _with_memory(call, fitted, place) or rebuilt(call, full=bool(new))
    # While a question is being answered, only a hard limit is worth the loss of the model's thinking.
    limit = call.ceiling if call.is_open or not new else call.limit_for(fitted.entries)
    if call.tokens(fitted.entries, layout.blocks) <= limit:
        return fitted
    shortened = _with_results_shortened(call, fitted) if new and call.is_open else None
    return shortened or rebuilt(call, full=bool(new))


def _is_signed(call: Call, last: Layout, new: Sequence[Message]) -> bool:
    """Whether the thinking in the window was signed against the very messages that will precede it."""
    if last.setup not in ("", call.setup) or (last.ambiguous and _has_answer(new)):
        return False
    if any(one.role == other.role == "assistant" for one, other in pairwise(new)):
        return False  # Two requests overlapped, and each answer followed its own.
    if not last.size and new and new[0].role == "assistant":
        return False  # The request will put a user's message before this greeting.
    if _starts_with_question(last, new):
        new = new[1:]
    elif last.asked and _has_answer(new):
        return last.untouched
    # An answer to a later question followed a request that nobody noted.
    return last.untouched or not _has_answer(dropwhile(lambda message: message.role != "user", new))


def _place_for_memory(call: Call, last: Layout, new: Sequence[Message], start: int) -> int | None:
    """Where a block for the question goes, or None if there is no question or it has had its memory."""
    if call.query is not None:
        if new and new[-1].role == "tool":
            return None  # The app is in a loop of tool calls, and its request ends with their results.
        # A read with no question, as for a display, leaves the block of a real one alone.
        changed = (call.asked, call.known) != (last.asked, last.known) and (call.asked or not last.asked)
        return last.size + len(new) if new or changed else None
    if not (call.question and call.is_open):
        return None
    place = call.question.place - start
    if new:
        return place if place >= last.size + _starts_with_question(last, new) else None
    # An agent asks again for each step on a stored question, and must get the same request.
    unstored = call.question.message.id is None and place == last.size - 1
    return place if unstored and call.known != last.known else None


def _with_memory(call: Call, fitted: Fitted, place: int) -> Fitted | None:
    layout, window, entries = fitted
    limit, apart = call.limit_for(entries), call.query is not None
    if (left := limit - call.tokens(entries, layout.blocks)) < 0:
        return None
    history, current = [e for e in entries if e.place < place], [e for e in entries if e.place >= place]
    query = window[place].text if call.query is None else call.query
    found = call.recollect(query, history, current, told_by(layout.blocks))
    later = layout.today not in (None, call.today)
    notice = f"{dated(call.today)} The messages above are from {layout.today} or before." * later
    # A summary that was not ready at the rebuild is added once it is.
    left_out = () if layout.summarised else call.conversation.before(layout.start)[0]
    block = call.pack(found.sections(entries, left_out), call.memory_room(left, limit), notice, apart=apart)
    layout = replace(layout, asked=call.asked, known=call.known, cut=(), relevant=(), missing=found.missing)
    layout = with_block(layout, block, place, call.today, apart=apart)
    if block.text and _has_answer(window[place:]):
        layout = replace(layout, thinking_from=len(window))
        entries = call.fitter.paired(call.entries(layout, window))
    return Fitted(layout, window, entries) if call.tokens(entries, layout.blocks) <= limit else None


def _with_results_shortened(call: Call, fitted: Fitted) -> Fitted | None:
    """Results that no prompt could hold whole are cut where they are, which spares all before them."""
    layout, window, entries = fitted
    calling = max((n for n, entry in enumerate(entries) if entry.message.role != "tool"), default=0)
    before, results = entries[: calling + 1], entries[calling + 1 :]
    room, whole = call.ceiling - call.tokens(before, layout.blocks), call.ceiling - call.fixed
    if tokens_of(results) <= whole or room < _LEAST_FOR_RESULTS * whole:
        return None
    results = call.fitter.shortened(results, min(room, int(SHORTENED * whole)), ["tool"])
    layout = replace(layout, texts=layout.texts | texts_in(results))
    return Fitted(layout, window, [*before, *results]) if tokens_of(results) <= room else None


def _is_overtaken(sent: Sequence[Message], new: Sequence[Message]) -> bool:
    """Whether the user spoke again while the last request was still waiting for its answer."""
    return bool(sent and new) and sent[-1].role in ("user", "tool") and new[0].role == "user"


def _starts_with_question(last: Layout, new: Sequence[Message]) -> bool:
    """Whether the new messages open with the question that the app placed after the last request."""
    return bool(new) and new[0].role == "user" and digest([Message(new[0].text)]) == last.asked


def _has_answer(messages: Iterable[Message]) -> bool:
    return any(message.role == "assistant" for message in messages)
