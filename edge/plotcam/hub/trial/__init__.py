"""What the breeder tells the hub: the layout, where cameras stand, and what happened when."""
