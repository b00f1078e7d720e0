"""The steps: each answers a request by itself, or passes it on. `steps.py` lists them in order."""
