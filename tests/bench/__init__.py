"""Measures the release build beside other tools that do the same jobs. `make bench` runs it."""
