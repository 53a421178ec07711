"""The steps of importing a layout: choosing its columns, reading its rows, and merging them."""
