"""Python source as text: finds targets, splices candidates in, measures them. Private."""
