"""The passes from a graph to dispatches, behind `lower`."""
