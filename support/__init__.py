"""Errors and progress messages, which every other package shares."""
