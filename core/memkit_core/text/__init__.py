"""Plain functions of text that several policies share."""
