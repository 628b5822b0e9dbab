"""Running islands, scorers and whole jobs on Ray. No other package imports Ray."""
