"""Comparing runs for users: `verify`, `diff` and receipts."""
