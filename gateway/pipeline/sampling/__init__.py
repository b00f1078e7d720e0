"""Calls to upstreams, for samples and for the judge."""
