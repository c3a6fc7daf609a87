"""One module for each shape of interrupt payload."""
