"""What the gateway keeps between requests."""
