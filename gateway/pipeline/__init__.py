"""The way of one request. `steps.py` fixes the order."""
