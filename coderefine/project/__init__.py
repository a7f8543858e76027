"""The user's project: interpreter, configuration, git, snapshots and copies. Private."""
