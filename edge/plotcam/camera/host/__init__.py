"""The computer that the camera runs on: its identity, health, clock and power."""
