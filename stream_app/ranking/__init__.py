"""From histograms to snapshots, ranking changes and rating requests."""
