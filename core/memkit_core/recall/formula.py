"""The ranking formula: a candidate's merit is the sum of its signals, each times its weight.

`signals.py` defines the signals. A point of merit makes a candidate e times likelier to be needed.
"""

#: `python -m benchmarks.tune` fits these and prints them.
FITTED = {
    "words": 1.0,
    "words_alone": 2.3,
    "words_at_length": 2.0,
    "brings_up": 1.2,
    "meaning": 1.5,
    "plain_meaning": 1.7,
    "meaning_for_self": 1.8,
    "exchange": 0.9,
    "passage": 2.6,
    "answers": 2.0,
    "follows_lead": 1.4,
    "session": 1.7,
    "second_hop": 0.3,
    "second_hop_alone": 3.5,
    "said_then": 3.8,
    "speaks_of_then": 1.5,
    "tells_when": 0.9,
    "speaker": 3.2,
    "first_speaker": 1.4,
    "assistant": -4.9,
    "news": 1.9,
    "personal": 0.7,
    "event": 0.5,
    "opens": 0.4,
    "substance": 1.2,
    "asks": -0.3,
    "preference": 0.2,
    "wish": 2.2,
}

#: Set by judgement. The public sets hardly ever ask for an id or for what the assistant said.
FIXED = {"exact_id": 3.0, "assistant_asked": 2.5, "recent": 0.1}

WEIGHTS = FITTED | FIXED

#: What `hit.why` says for the signals that speak for a candidate.
REASONS = {
    "has the words {words}": ("words", "words_alone", "words_at_length", "brings_up"),
    "has the exact number or code": ("exact_id",),
    "is close in meaning": ("meaning", "plain_meaning", "meaning_for_self"),
    "is in an exchange that matches": ("exchange", "passage", "follows_lead"),
    "answers a question that matches": ("answers",),
    "is in the same session as other matches": ("session",),
    "shares rare words with the best matches": ("second_hop", "second_hop_alone"),
    "was said around the date asked about": ("said_then",),
    "speaks of the date asked about": ("speaks_of_then",),
    "says when something happened": ("tells_when",),
    "was said by the person asked about": ("speaker", "first_speaker"),
    "is the assistant's answer": ("assistant_asked",),
    "states a preference or a standing wish": ("preference", "wish"),
}
