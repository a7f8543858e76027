"""The pull-request bot: what it judges, and how it says so on GitHub. Private."""
