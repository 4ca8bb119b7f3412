"""Files that other programs hold, locks, and Windows paths. Knows nothing of Triton."""
