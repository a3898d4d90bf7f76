"""Finding and ranking what a question needs."""
