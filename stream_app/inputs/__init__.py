"""From records and files, as people write them, to validated changes."""
