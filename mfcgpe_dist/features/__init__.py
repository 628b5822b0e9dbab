"""Windows to named views."""
