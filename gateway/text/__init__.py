"""Reading text, with no model and no I/O: for scoring, the checks and the evals alike."""
