"""A worker process: ingest, the ranker and the web server, started and stopped together."""
