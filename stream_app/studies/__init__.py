"""The reports behind `compare`, `calibrate`, `noise` and `evaluate`. Each is what `--json` prints."""
