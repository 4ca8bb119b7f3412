"""The cause and the cure of an error that cannot be repaired. Imports nothing of Triton's."""
