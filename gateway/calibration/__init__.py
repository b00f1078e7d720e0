"""Turns labelled answers into a threshold with a promised error rate, and a table of the risk at each score."""
