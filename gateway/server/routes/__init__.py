"""One module for each group of routes. `app.py` puts them together."""
