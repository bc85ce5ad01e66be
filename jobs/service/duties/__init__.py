"""One file for each duty. A duty has a `step()`, which a test can call alone."""
