"""Boards are views. Ingest counts by item, and these decide which items a board has and what their ratings weigh."""
