"""Embedding models: scorers, their recipes, and the one trainer."""
