"""One module for each file format; each lists the channels of a file."""
