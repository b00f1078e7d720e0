"""`quorum demo` sends requests through the real gateway and models, with the official SDK."""
