"""Makes slow Python functions faster, and shows the evidence."""
