"""Changes of session state."""
