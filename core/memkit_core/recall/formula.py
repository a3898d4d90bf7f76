"""The ranking formula: a candidate's merit is the sum of its signals, each times its weight.

`signals.py` defines the signals. A point of merit makes a candidate e times likelier to be needed.
"""

#: `python -m benchmarks.tune` fits these weights and prints them.
FITTED = {
    "words_without_vectors": 0.8,
    "words_in_long_turns": 2.0,
    "words_about_past": 2.5,
    "first_mention": 1.0,
    "meaning": 0.9,
    "plain_meaning": 2.1,
    "meaning_for_self": 1.1,
    "words_and_meaning": -1.5,
    "window": 1.7,
    "window_for_detail": 1.4,
    "answers": 1.4,
    "answers_in_meaning": 0.4,
    "next_in_meaning": 0.3,
    "follows_lead": 1.3,
    "session": 0.4,
    "session_for_detail": 1.2,
    "second_hop_without_vectors": 4.6,
    "second_hop_in_meaning": 2.0,
    "said_then": 3.4,
    "speaks_of_then": 1.4,
    "tells_when": 1.1,
    "speaker": 3.1,
    "first_speaker": 1.1,
    "assistant": -3.6,
    "new_term_share": 2.4,
    "names": 0.6,
    "personal": 0.6,
    "event": 0.5,
    "opens_session": 0.3,
    "length_among_short_turns": 1.2,
    "length": -1.5,
    "question_share": -2.3,
    "wish": 1.5,
    "instruction": 3.5,
}

#: These weights are set by judgement, because the public sets hardly ever look up a word, an id or what the
#: assistant said.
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

#: These weights give the log-odds that a question needs memory at all: the sum of each signal's highest value
#: times its weight.
#: `python -m benchmarks.need --fit` fits them and prints them.
NEED = {
    "any_question": -4.5,
    "no_vectors": 2.3,
    "about_self": 1.5,
    "names_a_speaker": 3.1,
    "asks_advice": 1.9,
    "follows_up": 1.4,
    "numbers": -3.1,
    "fits_date": 1.9,
    "close": 6.1,
    "close_to_user": 7.5,
    "covered": 0.7,
    "covered_without_vectors": 2.6,
    "rare_without_vectors": 1.7,
}

#: This maps each phrase of `hit.why` to the signals that it reports.
REASONS = {
    "has the words {words}": (
        "words",
        "words_without_vectors",
        "words_in_long_turns",
        "words_about_past",
        "all_words",
        "first_mention",
    ),
    "has the exact number or code": ("exact_id",),
    "is close in meaning": ("meaning", "plain_meaning", "meaning_for_self"),
    "is in an exchange that matches": (
        "exchange",
        "window",
        "window_for_detail",
        "next_in_meaning",
        "follows_lead",
    ),
    "answers a question that matches": ("answers", "answers_in_meaning"),
    "is in a session that matches": ("session", "session_for_detail"),
    "shares rare words with the best matches": ("second_hop", "second_hop_without_vectors"),
    "is close in meaning to the best matches": ("second_hop_in_meaning",),
    "was said around the date asked about": ("said_then",),
    "speaks of the date asked about": ("speaks_of_then",),
    "says when something happened": ("tells_when",),
    "was said by the person asked about": ("speaker", "first_speaker"),
    "is the assistant's answer": ("assistant_asked",),
    "states a preference or a standing wish": ("wish", "instruction"),
}
