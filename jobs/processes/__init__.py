"""How a script runs: the order to start it, its supervisor, and the verdict on its end."""
