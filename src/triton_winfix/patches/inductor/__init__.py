"""The adapters to inductor, the compiler behind torch.compile."""
