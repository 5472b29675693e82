sepia_add_subfolders()
