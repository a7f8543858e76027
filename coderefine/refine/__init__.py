"""The search for a better candidate. Private."""
