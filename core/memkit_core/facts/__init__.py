"""Facts as a function of their evidence."""
