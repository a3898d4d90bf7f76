"""The ranking formula: a candidate's merit is the sum of its signals, each times its weight.

`signals.py` defines the signals. A point of merit makes a candidate e times likelier to be needed.
"""

#: `python -m benchmarks.tune` fits these and prints them.
FITTED = {
    "words_alone": 1.6,
    "words_at_length": 1.2,
    "words_looking_back": 2.4,
    "brings_up": 0.7,
    "meaning": 0.5,
    "plain_meaning": 2.0,
    "meaning_for_self": 1.4,
    "passage": 2.1,
    "answers": 1.7,
    "follows_lead": 1.7,
    "session": 1.3,
    "second_hop_alone": 4.5,
    "second_hop_in_meaning": 2.5,
    "said_then": 3.3,
    "speaks_of_then": 1.4,
    "tells_when": 1.1,
    "speaker": 3.3,
    "first_speaker": 1.2,
    "assistant": -3.8,
    "news": 2.4,
    "personal": 0.6,
    "event": 0.6,
    "opens": 0.4,
    "substance": 1.4,
    "length": -1.4,
    "asks": -0.1,
    "wish": 1.5,
    "instruction": 3.3,
}

#: Set by judgement. The public sets hardly ever look up a word, an id or what the assistant said.
FIXED = {
    "words": 0.5,
    "all_words": 2.0,
    "exact_id": 3.0,
    "second_hop": 1.5,
    "exchange": 1.0,
    "assistant_asked": 2.5,
    "recent": 0.1,
}

WEIGHTS = FITTED | FIXED

#: The log-odds that a question needs memory at all: the sum of each sign at its strongest, times its weight.
#: `python -m benchmarks.need --fit` fits these and prints them.
NEED = {
    "any_question": -4.5,
    "no_vectors": 2.3,
    "about_self": 1.5,
    "names_a_speaker": 3.1,
    "asks_advice": 1.9,
    "follows_up": 1.4,
    "numbers": -3.1,
    "timely": 1.9,
    "close": 6.1,
    "close_to_user": 7.5,
    "covered": 0.7,
    "covered_without_vectors": 2.6,
    "rare_without_vectors": 1.7,
}

#: What `hit.why` says for the signals that speak for a candidate.
REASONS = {
    "has the words {words}": (
        "words",
        "words_alone",
        "words_at_length",
        "words_looking_back",
        "all_words",
        "brings_up",
    ),
    "has the exact number or code": ("exact_id",),
    "is close in meaning": ("meaning", "plain_meaning", "meaning_for_self"),
    "is in an exchange that matches": ("exchange", "passage", "follows_lead"),
    "answers a question that matches": ("answers",),
    "is in a session that matches": ("session",),
    "shares rare words with the best matches": ("second_hop", "second_hop_alone"),
    "is close in meaning to the best matches": ("second_hop_in_meaning",),
    "was said around the date asked about": ("said_then",),
    "speaks of the date asked about": ("speaks_of_then",),
    "says when something happened": ("tells_when",),
    "was said by the person asked about": ("speaker", "first_speaker"),
    "is the assistant's answer": ("assistant_asked",),
    "states a preference or a standing wish": ("wish", "instruction"),
}
