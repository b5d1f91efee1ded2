"""Installs the development tools into `.venv` and runs the tests: python3 scripts/test.py [options of pytest]."""

import os
import sys

from environment import ROOT, become, install

if __name__ == "__main__":
    install("dev")
    os.chdir(ROOT)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # every core has a test of its own
    parallel = ["--numprocesses=auto", "--maxprocesses=8", "--dist=worksteal"]
    become("-m", "pytest", *parallel, "--no-fold-skipped", *sys.argv[1:])
