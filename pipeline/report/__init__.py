"""One HTML page on the graph and the live run."""
