"""Outside formats (OpenAI's APIs, SSE, errors) to and from the gateway's own types. No I/O."""
