"""What happens to a request between the server and the upstream. Start reading at `steps.py`."""
