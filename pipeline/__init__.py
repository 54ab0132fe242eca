"""The command line, settings, the steps of a run, the schedule and reports."""
