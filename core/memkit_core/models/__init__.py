"""The models that memkit calls, behind small interfaces with bounded waits."""
