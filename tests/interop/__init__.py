"""Driftless beside the real tools that it must agree with."""
