"""What a supervisor asks of a result: how it came about, how firm it is, and whether its record is sound."""
