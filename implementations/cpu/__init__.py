"""The CPU backend: SIMD, multi-threaded kernels in Numba."""
