"""Finding the first node in which two runs of a model differ. docs/diff.md says how."""
