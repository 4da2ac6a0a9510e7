"""llama.cpp's own test suites, at zero tolerance. `make deep` runs them and writes docs/supported.md."""
