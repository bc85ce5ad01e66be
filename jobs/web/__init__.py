"""The front ends that speak HTTP: thin layers over admin/."""
