"""Learning from tables and tensors. Nothing here needs a database."""
