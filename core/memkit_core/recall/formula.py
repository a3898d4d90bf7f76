"""The ranking formula: a candidate's merit is the sum of its signals, each times its weight.

`signals.py` defines the signals. A point of merit makes a candidate e times likelier to be needed.
"""

#: `python -m benchmarks.tune` fits these and prints them.
FITTED = {
    "words": 1.7,
    "words_alone": 2.5,
    "brings_up": 1.6,
    "meaning": 2.0,
    "plain_meaning": 1.5,
    "meaning_for_self": 2.0,
    "exchange": 2.0,
    "passage": 1.9,
    "answers": 1.9,
    "follows_lead": 1.3,
    "session": 2.3,
    "second_hop": 1.0,
    "second_hop_alone": 3.0,
    "said_then": 3.8,
    "speaks_of_then": 2.1,
    "tells_when": 1.5,
    "speaker": 3.7,
    "first_speaker": 1.2,
    "news": 2.3,
    "personal": 0.6,
    "event": 0.8,
    "substance": 1.0,
    "asks": -0.5,
    "preference": 1.2,
    "wish": 1.1,
}

#: Set by judgement. The public sets hardly ever ask for an id or for what the assistant said.
FIXED = {"exact_id": 3.0, "assistant": -3.0, "assistant_asked": 4.0, "recent": 0.1}

WEIGHTS = FITTED | FIXED

#: What `hit.why` says for the signals that speak for a candidate.
REASONS = {
    "has the words {words}": ("words", "words_alone", "brings_up"),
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
