"""A module for each family of cases, with a function `cases`. After changing one, run tools/record_digests.py."""
