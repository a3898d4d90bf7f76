"""The ranking formula: a candidate's merit is the sum of its signals, each times its weight.

`signals.py` defines the signals. A point of merit makes a candidate e times likelier to be needed.
"""

#: `python -m benchmarks.tune` fits these and prints them.
FITTED = {
    "words": 0.1,
    "words_alone": 1.9,
    "words_at_length": 2.6,
    "brings_up": 0.6,
    "meaning": 0.9,
    "plain_meaning": 1.9,
    "meaning_for_self": 1.5,
    "passage": 2.8,
    "answers": 1.8,
    "follows_lead": 2.1,
    "session": 1.0,
    "second_hop_alone": 3.1,
    "said_then": 3.6,
    "speaks_of_then": 1.3,
    "tells_when": 0.9,
    "speaker": 3.0,
    "first_speaker": 1.1,
    "assistant": -3.5,
    "news": 2.3,
    "personal": 0.7,
    "event": 0.7,
    "opens": 0.5,
    "substance": 1.8,
    "length": -1.4,
    "asks": -0.3,
    "wish": 2.4,
}

#: Set by judgement. The public sets hardly ever look up a word, an id or what the assistant said.
FIXED = {
    "all_words": 2.0,
    "exact_id": 3.0,
    "second_hop": 1.5,
    "exchange": 1.0,
    "assistant_asked": 2.5,
    "recent": 0.1,
}

WEIGHTS = FITTED | FIXED

#: What `hit.why` says for the signals that speak for a candidate.
REASONS = {
    "has the words {words}": ("words", "words_alone", "words_at_length", "all_words", "brings_up"),
    "has the exact number or code": ("exact_id",),
    "is close in meaning": ("meaning", "plain_meaning", "meaning_for_self"),
    "is in an exchange that matches": ("exchange", "passage", "follows_lead"),
    "answers a question that matches": ("answers",),
    "is in a session that matches": ("session",),
    "shares rare words with the best matches": ("second_hop", "second_hop_alone"),
    "was said around the date asked about": ("said_then",),
    "speaks of the date asked about": ("speaks_of_then",),
    "says when something happened": ("tells_when",),
    "was said by the person asked about": ("speaker", "first_speaker"),
    "is the assistant's answer": ("assistant_asked",),
    "states a preference or a standing wish": ("wish",),
}
