"""Pull requests: the client and the placement of suggestions. Private."""
