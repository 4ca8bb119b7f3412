"""Finding and proving the tools that Triton needs. Imports nothing of Triton's."""
