"""How readings get in: over MQTT, from a pulled card, or from a folder of frames."""
