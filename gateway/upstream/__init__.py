"""Calls to the providers behind the gateway."""
