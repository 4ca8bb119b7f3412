"""Speeds up autotuning with kept results, parallel compiles and shorter timings. `tune.py` has the steps."""
