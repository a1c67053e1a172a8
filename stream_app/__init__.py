"""The service, a subpackage a stage: inputs, ingest, store, ranking, then web and cli for readers."""
