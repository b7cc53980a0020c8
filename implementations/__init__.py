"""The built-in kernels. They enter by the same door as users' kernels."""
