"""The fitted ensemble, its vote and its file."""
