"""Quorum: an OpenAI-compatible gateway that tells an application whether to trust an LLM's answer."""

from gateway._version import __version__

__all__ = ["__version__"]
