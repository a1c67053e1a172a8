"""Kafka's clients: how they connect, and sending, reading and creating topics."""
