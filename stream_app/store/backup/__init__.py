"""Work on all that is stored: export, import, audit, and the migration from format 1."""
