"""Standalone predictors and formulas, generated from the package's own source."""
