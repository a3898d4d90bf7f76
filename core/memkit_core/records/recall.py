"""Saved work that makes recall fast. All of it can be made again from the turns."""
