"""Principal components, kernel PCA and Isomap."""
