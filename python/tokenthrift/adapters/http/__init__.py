"""What the transport and the proxy share: all of an HTTP call but its sending."""
