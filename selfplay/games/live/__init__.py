"""Playing someone else's environment through its public API, and finding its faults."""
