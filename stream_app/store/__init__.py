"""Everything that knows a Redis key or a Lua script."""
