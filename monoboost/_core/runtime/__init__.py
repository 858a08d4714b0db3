"""Memory, threads, the choice of kernels, and sums across workers."""
