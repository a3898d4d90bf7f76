"""Putting the firewall between a model and its readers, for the middleware and for `guard`."""
