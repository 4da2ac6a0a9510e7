"""Plain data that every other part shares: types, views, graphs, dispatches, tensors, errors and bit comparison."""
