"""Human uncertainty, after Jasberg and Sizov (2017). A "pair" is one user and one item."""
