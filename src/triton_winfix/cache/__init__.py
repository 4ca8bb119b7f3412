"""What a valid cache entry is, and where the caches are. Imports nothing of Triton's."""
