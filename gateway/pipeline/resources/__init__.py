"""What a gateway holds for all its requests, each with a bound: threads, budgets, pauses and background work."""
