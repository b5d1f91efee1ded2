"""Imports a folder of scenario documents and tables into a running server. Needs only Python.

    PIPSERVER_TOKEN=... python scripts/import_folder.py https://pip.example.org cases/

Each file is one import, so a bad file holds up no other. Running it again adds only what is new.
"""

import argparse
import json
import os
import sys
import time
import uuid
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

DOCUMENTS = (".json", ".toml")
TABLES = (".csv", ".tsv", ".xlsx")
PAUSES = (1, 2, 4, 8, 16)  # seconds before each retry


class Refused(Exception):
    pass


def send(server: str, token: str, path: Path, **options: bool) -> dict:
    address = f"{server.rstrip('/')}/api/v1/imports?{urlencode({'name': path.name, **options})}"
    # With the key, a retry after a lost reply gets the first reply.
    headers = {"Content-Type": "application/octet-stream", "Idempotency-Key": str(uuid.uuid4())}
    request = Request(address, path.read_bytes(), headers)
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    for pause in (*PAUSES, None):
        try:
            with urlopen(request, timeout=600) as reply:
                return json.load(reply)
        except HTTPError as reply:
            is_json = reply.headers.get_content_type() == "application/json"
            fault = json.load(reply)["message"] if is_json else str(reply)
            if reply.code == 401:
                sys.exit(fault)
            if reply.code not in (502, 503, 504):
                raise Refused(fault) from None
        except OSError as error:
            fault = str(error)
        if pause:
            print(f"{path.name}: {fault} Trying again in {pause} s.", file=sys.stderr)
            time.sleep(pause)
    sys.exit(f"The server at {server} does not answer.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server", help="its address")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--dry-run", action="store_true", help="check each file against the server as it is now")
    parser.add_argument("--amend", action="store_true", help="store contradictions as corrections")
    arguments = parser.parse_args()
    if not (token := os.environ.get("PIPSERVER_TOKEN")):
        parser.error("Set PIPSERVER_TOKEN to an API token, from `pipserver token create NAME` or your account page.")

    # Documents go first, since they set the priors of scenarios that tables would create with equal ones.
    found = [path for path in sorted(arguments.folder.rglob("*")) if not path.name.startswith((".", "~$"))]
    files = [path for kinds in (DOCUMENTS, TABLES) for path in found if path.suffix.lower() in kinds]
    if not files:
        parser.error(f"{arguments.folder} holds no file to import.")
    failures = 0
    for path in files:
        try:
            summary = send(arguments.server, token, path, dry_run=arguments.dry_run, amend=arguments.amend)
        except Refused as refusal:
            failures += 1
            print(f"{path.name} was refused:\n{refusal}", file=sys.stderr)
        else:
            print(f"{path.name}: {summary['summary']}", *summary["notices"], sep="\n  ")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
