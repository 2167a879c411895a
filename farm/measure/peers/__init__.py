"""Other libraries' kernels, measured beside ours."""
