"""Peers run in an environment of their own, since they need older libraries than ours."""

import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def peer():
    """Run `peers/SCRIPT.py` with the peers' Python on one thread, and return the JSON of its last line."""
    python = os.environ.get("YAWBENCH_PEER_PYTHON")
    if not python:
        pytest.skip("set YAWBENCH_PEER_PYTHON to the Python that has the peers (see CONTRIBUTING.md)")

    def run(script, *arguments):
        command = [python, str(Path(__file__).parent / "peers" / f"{script}.py"), *map(str, arguments)]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        output = subprocess.run(command, env=one_thread, stdout=subprocess.PIPE, text=True, check=True).stdout
        return json.loads(output.splitlines()[-1])

    return run
