"""Samples in, an assessment out. Pure and synchronous, given the two model interfaces."""

SCORER_VERSION = "3"
