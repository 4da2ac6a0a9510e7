"""Measuring speed. Nothing is timed before its bits have been checked."""
