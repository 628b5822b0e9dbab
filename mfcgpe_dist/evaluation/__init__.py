"""Splits, evaluation, baselines and scaling."""
