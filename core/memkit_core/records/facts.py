"""Evidence about facts, and decisions on it."""
