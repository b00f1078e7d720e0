"""`quorum eval` runs each case several times, and fails those whose outputs differ too much."""
