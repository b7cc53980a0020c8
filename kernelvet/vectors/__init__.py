"""Test vectors: checking them, and writing them for targets that run no Python."""
