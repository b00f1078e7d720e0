"""Renders a suite's result as a terminal table, JUnit XML or HTML."""
