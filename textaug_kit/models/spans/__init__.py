"""Models that find entities and answers."""
