"""From a datum's estimates to its adjusted ratio, under given parameters."""
