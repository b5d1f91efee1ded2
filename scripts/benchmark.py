"""Times pipserver on simulated data, beside floors that are measured in the same run. POSIX only. See docs/speed.md.

.venv/bin/python scripts/benchmark.py [--part PART...] [--database postgresql] [--scale 0.05]
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from timing.bulk import bulk
from timing.every_route import every_route
from timing.everyday import everyday
from timing.large import large

PARTS = {"everyday": everyday, "large": large, "bulk": bulk, "routes": every_route}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", nargs="+", choices=PARTS, default=["everyday", "large", "bulk"])
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the large sizes; at least 0.01")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as compiled:
        # An installed copy has its bytecode, whatever this shell or checkout does about that.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", compiled)
        print("| Work | Measured | Compared |\n|---|---|---|")
        for part in options.part:
            for row in PARTS[part](options.database, options.scale):
                print(f"| {' | '.join(row)} |", flush=True)
