"""The command line, settings, the steps of a run, the schedule and reports."""

import os

# Idle threads of the numerical libraries spin by default, which makes training many times slower on a busy server.
# Each library reads its setting once, when it is first imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    # A brief spin bridges the gaps within a training step. A long one waits for threads that have no core.
    os.environ.setdefault("GOMP_SPINCOUNT", "500")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
