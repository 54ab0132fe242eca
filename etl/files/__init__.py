"""The one place that turns paths into text and grids of text. No error here quotes what a file holds."""
