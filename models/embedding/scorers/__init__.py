"""The scoring function of each model."""
