"""Grammar, trees, variation, and running a tree."""
