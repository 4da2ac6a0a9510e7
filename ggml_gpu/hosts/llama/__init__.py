"""llama.cpp, through libllama."""
