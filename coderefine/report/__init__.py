"""Shows results: terminal, JSON, Markdown, HTML. Private."""
