"""The console's pages. Every module here has a `router`, which install.py finds and serves."""
