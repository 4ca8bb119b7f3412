"""The causes that depend on this machine. The table calls these functions, and so does the doctor."""
