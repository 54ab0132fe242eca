import os
import subprocess
import sys


def test_the_command_tells_openmp_not_to_spin_before_torch_reads_it():
    program = "import pipeline.cli, os, sys; print(os.environ['OMP_WAIT_POLICY'], {'torch', 'numpy'} & {*sys.modules})"
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "PASSIVE set()\n"


def test_a_policy_of_the_user_s_own_is_not_overridden_by_a_spin_count():
    program = "import pipeline, os; print(os.environ.get('GOMP_SPINCOUNT'))"
    unset = {name: value for name, value in os.environ.items() if name not in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT")}
    for environment, wanted in (unset, "500\n"), (unset | {"OMP_WAIT_POLICY": "PASSIVE"}, "None\n"):
        assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == wanted
