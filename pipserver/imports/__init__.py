"""Files coming in: read, plan, store and withdraw."""
