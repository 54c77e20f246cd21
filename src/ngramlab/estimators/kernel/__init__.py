"""Kernels, the kernel SVM and nearest neighbours."""
