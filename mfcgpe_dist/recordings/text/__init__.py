"""Finding the block of numbers in delimited text."""
