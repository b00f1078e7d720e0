"""Scoring and checking of texts that the caller already has, so that no request goes to a model for them."""
