"""What happens when Triton's autotuner meets a key that is new to the process. None of it is on the launch path."""
