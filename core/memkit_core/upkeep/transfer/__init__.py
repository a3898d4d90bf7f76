"""Histories that come in from files and frameworks, and exports that go out."""
