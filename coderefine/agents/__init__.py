"""The judge as a tool for coding agents: the MCP server, and what a project needs to use it."""
