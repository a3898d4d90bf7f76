"""The write gate, and reading statements out of turns."""
