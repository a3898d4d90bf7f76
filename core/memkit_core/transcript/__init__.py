"""Sessions as ordered messages: checking them in, lining up resent ones, reading them back."""
