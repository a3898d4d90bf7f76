"""How far the firewall has got."""

from memkit_core.records.base import Record


class Checked(Record, kw_only=True):
    """Every answer up to this position of the log has been checked, and marked if it failed."""

    through: int
