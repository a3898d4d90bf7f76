"""Finding what was said."""

from memkit_core.api.transcript import TranscriptMethods


class SearchMethods(TranscriptMethods):
    pass
