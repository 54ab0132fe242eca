"""Which process writes. It is asked without importing torch."""

import os


def is_leader() -> bool:
    """Whether this is the only process, or the first of those that torchrun started. It alone writes files."""
    return "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["RANK"] == "0"
