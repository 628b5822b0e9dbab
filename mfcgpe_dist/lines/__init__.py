"""Fault lines and the shaft's lines in a signal of any rate and length, with no training."""
