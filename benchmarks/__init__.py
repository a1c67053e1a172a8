"""Each module times one part of the product against its peers: `python -m benchmarks.NAME`, or `make bench` for all."""
