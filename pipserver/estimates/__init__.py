"""What an analyst says about a datum."""
