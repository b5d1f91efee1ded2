import math

from pipserver.calibration.batches import Addition, importing, prepare, publish
from pipserver.ledger.rows import DatumRow, EstimateRow, Ratio, pack, read_data
from tests.support.scenarios import SAM


def import_rows(case, rows):
    """Each row is a datum, an analyst, a repeat, a hypothesis, the one that it is against, and a ratio."""
    now = case.now
    batch, numbers = now.setup.imports + 1, {row.name: row.datum for row in case.read(read_data).values()}
    new, sittings = [], {}
    for name, analyst, repeat, one, other, lr in rows:
        if name not in numbers:
            numbers[name] = len(numbers)
            new.append(DatumRow(numbers[name], batch, 0, name, name))
        pair = map(now.setup.find_hypothesis, (one, other))
        sittings.setdefault((numbers[name], analyst, repeat), []).append(Ratio(*pair, math.log(float(lr)), str(lr)))
    estimates = [
        EstimateRow(d, batch, 0, a, r, "first", 1, *pack(each)) for (d, a, r), each in sorted(sittings.items())
    ]
    addition = Addition(now, now.setup.but(size=len(numbers), imports=batch), new, estimates, "Imported.")
    with importing(case.db):
        with case.db.read() as conn:
            prepared = prepare(conn, SAM, "test.csv", [addition], None)
        publish(case.db, prepared)
