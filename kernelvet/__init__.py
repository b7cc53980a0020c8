"""Tells the author of a compute kernel whether it is right, how accurate it is and how fast."""
