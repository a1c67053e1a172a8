"""The same work on another engine, to measure ours against."""
