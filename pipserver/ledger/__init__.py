"""A scenario's books: its setup, its rows, each datum's terms and the running totals, all posted through the trail."""
