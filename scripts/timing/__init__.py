"""The parts of benchmark.py. Each yields rows: the work, what was measured, and how that compares."""

from pipserver.notation.display import figure


def duration(seconds):
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(1000 * seconds)} ms"


def times(measured, base, what):
    multiple = measured / base
    return f"{multiple:,.{0 if multiple >= 20 else 1}f} {what}"
