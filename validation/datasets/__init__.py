"""Shapes, data types, border modes and value fills, and the ways to combine them into cases."""
