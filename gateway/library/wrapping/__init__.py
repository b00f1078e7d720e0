"""`ReliabilityLayer`: runs any agent several times, and gives a verdict on its answers."""
