"""Alerts about unusual ratings, and the reasons why an item moved."""
