"""`kernelvet bench`: checks kernels on their workloads, then times them beside other libraries."""
