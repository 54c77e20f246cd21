"""The commands that classify, map and cluster documents."""
