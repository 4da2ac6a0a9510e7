"""The element-wise ops."""
