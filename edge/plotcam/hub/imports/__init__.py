"""Files coming in: a module for each `plotcam hub import` command, of the same name."""
