"""The parts of docs/ that come from the command line. `make manual` writes them."""
