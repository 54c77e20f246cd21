"""How work runs: compiled kernels, threads, the memory budget, clusters and progress."""
