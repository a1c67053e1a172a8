"""The read-only HTTP interface: dashboard, API, event stream, probes and metrics."""
