"""The user's project: interpreter, configuration, git, stored results. Private."""
