"""Imports a folder into a running server, a file at a time, so that a bad one holds up no other.

PIPSERVER_TOKEN=... python scripts/import_folder.py https://pip.example.org cases/
"""

import argparse
import os
import sys
from pathlib import Path

import pipserver

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("server", help="its address")
parser.add_argument("folder", type=Path)
parser.add_argument("--dry-run", action="store_true", help="check each file against the server as it is now")
parser.add_argument("--amend", action="store_true", help="store contradictions as corrections")
given = parser.parse_args()

# Documents go first, since they set the priors of scenarios that tables would create with equal ones.
kinds = (".json", ".toml"), (".csv", ".tsv", ".xlsx")
found = [path for path in sorted(given.folder.rglob("*")) if not path.name.startswith((".", "~$"))]
files = [path for suffixes in kinds for path in found if path.suffix.lower() in suffixes]
if not (files and os.environ.get("PIPSERVER_TOKEN")):
    parser.error("Name a folder with files to import, and set PIPSERVER_TOKEN to an API token.")

client, failed = pipserver.Client(given.server, os.environ["PIPSERVER_TOKEN"]), False
for path in files:
    try:
        done = client.import_(path, dry_run=given.dry_run, amend=given.amend)
        print(f"{path.name}: {done.summary}", *done.notices, sep="\n  ")
    except pipserver.Refusal as refusal:
        failed = True
        print(f"{path.name} was not imported:\n{refusal}", file=sys.stderr)
        if refusal.status in (401, 503):  # every other file would fare the same
            break
sys.exit(failed)
