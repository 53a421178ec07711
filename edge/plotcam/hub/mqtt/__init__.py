"""The hub's side of MQTT: taking in what cameras send, and publishing what they are to hear."""
