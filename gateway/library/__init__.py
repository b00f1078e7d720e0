"""The parts of Quorum that run inside a user's Python program, with no server."""
