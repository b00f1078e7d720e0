"""What is kept of a request: its audit record, the metrics and the webhook."""
