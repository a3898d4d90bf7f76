"""Checking an answer against memory."""
