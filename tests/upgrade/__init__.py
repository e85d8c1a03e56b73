"""Upgrades a stack in place, from an earlier release's bundle. `make upgrade` runs it."""
