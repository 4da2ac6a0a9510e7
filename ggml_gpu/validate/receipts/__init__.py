"""Receipts: their format, and repeating the run that one records."""
