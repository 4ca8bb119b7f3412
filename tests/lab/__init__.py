"""The lab: real Pythons with real Triton wheels, and the means to run programs on them."""
