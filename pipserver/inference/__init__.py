"""The mathematics, in NumPy and SciPy alone: arrays in, arrays out. Logs are natural."""
