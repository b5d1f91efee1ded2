"""How people write names, ratios and times, and how we write them back."""
