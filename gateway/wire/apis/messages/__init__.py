"""Anthropic's Messages format. The facts here are from Anthropic's documentation and the types of its Python SDK."""
