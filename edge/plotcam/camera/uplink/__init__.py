"""From the log to the broker, and from the hub to the camera."""
