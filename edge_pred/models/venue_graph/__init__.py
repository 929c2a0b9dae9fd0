"""Paper B's graph of pedestrians and venues."""
