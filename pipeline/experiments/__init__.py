"""The papers' experiments, each of which writes a table and a plot."""
