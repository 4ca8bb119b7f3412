"""The cause and the cure of an error. Imports nothing of Triton's. Begin at `table.py`."""
