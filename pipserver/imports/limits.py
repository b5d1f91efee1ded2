"""How much one import may hold. Each limit is checked before the memory that it protects is spent."""

from pipserver.errors import TooLarge

BYTES = 200 * 2**20
DOCUMENT_BYTES = 128 * 2**20  # JSON is parsed whole, and takes several times its size
TOML_BYTES = 4 * 2**20  # its parser is slow
FILES = 1_000
ROWS = 3_000_000
COLUMNS = 200
CELLS = 30_000_000
SPARSE_CELLS = 4_000_000  # from a sheet's first cell to its furthest value, however few are filled
NESTING = 16
UNPACKED_BYTES = 400 * 2**20
UNPACKED_TIMES = 100  # real workbooks unpack to 5 to 20 times their size
XML_ELEMENTS = 300_000  # in one row of a workbook, or outside all its rows
LINES_ABOVE_HEADINGS = 100


def unpacked_bytes(packed: int) -> int:
    """The most that so many bytes may unpack to."""
    return min(UNPACKED_BYTES, max(UNPACKED_TIMES * packed, 2**23))


def check(amount: int, limit: int, what: str, fix: str = "Split it and import the parts one by one.") -> None:
    if amount > limit:
        size = f"{limit // 2**20} MB" if what == "bytes" else f"{limit:,} {what}"
        raise TooLarge(f"This import is over the limit of {size}. {fix}")
