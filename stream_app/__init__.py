"""The service, a subpackage a stage: inputs, ingest, store, ranking, then web and cli for readers."""

__version__ = "0.2.0"
