"""Reads audit records, and says for each application what enforcing would do and cost. It calls no upstream."""
