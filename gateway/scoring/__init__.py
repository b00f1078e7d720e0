"""Turns samples into an assessment. Given the models, scoring is synchronous and does no I/O."""

SCORER_VERSION = "3"
