"""Fit, predict, diagnose and monitor: what the commands and the estimators both call."""
