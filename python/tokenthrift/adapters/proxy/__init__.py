"""The HTTP proxy behind `tokenthrift proxy` and `tokenthrift run`. It needs the proxy extra."""
