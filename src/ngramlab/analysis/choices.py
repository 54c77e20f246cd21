"""The methods and defaults of the analyses. Nothing is imported, so that `ngram stats --help` can show them at once."""

REGRESSIONS = ("least-squares", "ridge", "lasso", "bayes", "robust")
CLASSIFIERS = ("logistic", "svm", "kernel-svm", "neighbours", "tree", "bagging")
#: Isomap is kernel PCA too, with a kernel made from distances along the data.
KERNELS = ("linear", "cosine", "rbf", "polynomial", "isomap")
CLUSTERINGS = ("k-means", "mixture")

#: The coverage of intervals, and the folds of cross-validation.
LEVEL, FOLDS = 0.95, 5

SAMPLE_SIZES = (2, 5, 10, 30, 100, 1000)
DIMENSIONS = (1, 2, 3, 5, 10, 20, 50, 100, 1000)
TRAINING_SIZES = (10, 30, 100, 300, 1000, 3000)
BOARD_SIDES = (2, 4, 8, 16)
