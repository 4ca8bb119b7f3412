"""The masked add kernel, stock beside patched."""
