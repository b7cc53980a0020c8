"""The engine of the convolutions and integer matrix products: pack, multiply in tiles, finish."""
