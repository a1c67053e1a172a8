"""The mathematics of ranking by ratings: arrays in, arrays and small result objects out."""
