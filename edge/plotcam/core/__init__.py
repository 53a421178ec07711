"""What every part shares: the scales, the protocol, pictures, tables and metrics."""
