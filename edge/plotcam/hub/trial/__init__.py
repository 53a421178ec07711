"""The trial: its layout, where cameras stand, what happened when, and where on Earth it is."""
