"""Installs pipserver into `.venv` and serves: python3 scripts/start.py [--demo] [other options of `serve`]."""

import sys

from environment import become, install

if __name__ == "__main__":
    install("postgres")
    become("-m", "pipserver", "serve", *sys.argv[1:])
