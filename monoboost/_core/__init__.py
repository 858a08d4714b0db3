"""The compiled engine: buffers, threads and signals around the kernels."""
