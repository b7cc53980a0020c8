"""Checks kernels: cases, guarded memory, the child process, diagnosis and result records."""
