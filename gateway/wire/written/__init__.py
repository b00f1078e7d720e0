"""Tool calls that a model writes into its text, read as the native calls that they stand for."""
