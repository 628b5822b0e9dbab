"""Breeding the general model, which ships in the package and needs no labels of a user's."""
