"""One module for each benchmark or close family: its jobs, and its tables."""
