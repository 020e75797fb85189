"""The decision point: Cedar rules over the facts that `core` computes."""
