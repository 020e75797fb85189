"""Trust rules with no I/O. Time, randomness and detector scores come in as arguments."""
