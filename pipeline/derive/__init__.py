"""The graph as a pure function of what sources said and people decided."""
