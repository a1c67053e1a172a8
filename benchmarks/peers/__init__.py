"""Ingest on other engines. Each runs as a process, with our settings in its environment and no ranker."""
