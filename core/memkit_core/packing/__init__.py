"""Fitting memory and history into a token budget."""
