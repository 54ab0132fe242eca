"""Files to tidy tables, and the alignment of names."""
