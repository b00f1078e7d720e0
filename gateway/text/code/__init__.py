"""Reading commands, queries, programs and formulas, so that two spellings of one compare equal."""
