"""How people judge merges and predictions."""
