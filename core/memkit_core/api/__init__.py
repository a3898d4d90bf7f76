"""The public API: each module gives `Session` or `Memory` one group of methods."""
