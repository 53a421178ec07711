"""The camera daemon: it accounts for every slot, keeps a log, and sends it to a broker.

Pictures are handled only by `worker`, in a child process. Nothing else here may import
numpy, OpenCV or onnxruntime, since the parent's memory is held all season.
"""
