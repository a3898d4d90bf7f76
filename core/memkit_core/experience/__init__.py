"""Episodes, procedures, summaries, reflection and forgetting."""
