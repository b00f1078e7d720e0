"""Compares the outputs of a case's runs, and decides whether the case passes."""
