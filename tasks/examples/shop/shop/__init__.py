"""The back office of a small web shop. Money is in whole cents."""
