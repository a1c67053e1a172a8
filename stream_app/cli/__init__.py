"""The `pundit` command."""
