"""`quorum demo`: the real gateway and models, driven by the official SDK."""
