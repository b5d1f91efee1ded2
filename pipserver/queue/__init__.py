"""The analyst's work: what is waiting, what comes next, and the blind repeats among it."""
