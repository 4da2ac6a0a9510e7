"""What is particular to each program that hosts the backend."""
