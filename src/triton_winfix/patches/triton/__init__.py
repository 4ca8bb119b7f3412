"""The adapters to Triton. `switches` says which of them each patch needs, where several patches share one."""
