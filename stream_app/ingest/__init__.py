"""The Faust worker: batches from Kafka into the store, each record once."""
