"""Translates outside formats (OpenAI's APIs, SSE, errors) to and from the gateway's own types. It does no I/O."""
