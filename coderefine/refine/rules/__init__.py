"""Static rules that find algorithmic waste and offer candidates."""
