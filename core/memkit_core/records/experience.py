"""Episodes, procedures and notes."""
