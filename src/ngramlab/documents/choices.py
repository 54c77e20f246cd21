"""The names that settings may take. The commands' help reads them too, so this module imports nothing."""

#: The methods of classifying. The linear ones can give a document several labels.
LINEAR_METHODS = ("svm", "logistic")
METHODS = (*LINEAR_METHODS, "kernel-svm", "kernel-pca", "neighbours", "likelihood")
#: Those of the estimators' kernels that suit bags of words.
KERNELS = ("cosine", "intersection", "jaccard", "rbf")
WEIGHTINGS = ("tfidf", "count", "binary")
CLUSTER_METHODS = ("kmeans", "mixture")
#: What a map or the clusters go by.
ASPECTS = ("subject", "style")
