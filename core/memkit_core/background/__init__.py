"""Work that follows each log off the reply path."""
