"""Providers whose API is not OpenAI's, through litellm."""

from gateway.upstream.providers.upstream import LitellmUpstream

__all__ = ["LitellmUpstream"]
