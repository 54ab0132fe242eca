"""The default model: a ranker over graph features, names and an embedding, and what is published from it."""
