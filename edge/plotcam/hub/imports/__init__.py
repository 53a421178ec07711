"""Files coming in: a module for each `plotcam hub import` command, of the same name.

Each is a `batch`, with a `receipt`, and `undo` takes it back.
"""
