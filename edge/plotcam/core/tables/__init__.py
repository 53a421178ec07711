"""Tables as people save them, and as plotcam writes them."""
