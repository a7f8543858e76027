"""Measures both trees."""
