sepia_shim(itt)
