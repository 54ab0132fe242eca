"""Alignment of two graphs by their structure."""
