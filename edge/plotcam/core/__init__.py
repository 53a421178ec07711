"""What every part shares: messages, the MQTT link, slots, pictures, tables and metrics."""
