"""The pull-request bot: what a change does to a repository's leaks, and telling GitHub."""
