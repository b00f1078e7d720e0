"""The stages: each takes a deliberation and returns a fuller one. `steps.py` lists them in order."""
