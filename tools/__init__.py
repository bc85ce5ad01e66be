"""Scripts for maintainers. They do not ship."""
