"""Typed, optionally encrypted logs on top of a store, and the views that are made of them."""
