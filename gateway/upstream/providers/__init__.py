"""Calls providers whose API is not OpenAI's, through litellm."""
