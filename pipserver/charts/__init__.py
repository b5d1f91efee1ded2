"""Drawing charts in one style. Each feature describes its own beside its figures."""
