"""What passes between cameras and the hub, when, and over which connection."""
