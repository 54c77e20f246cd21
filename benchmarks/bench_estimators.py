"""Each estimator against its counterpart in scikit-learn, at a small and a large size, with the quality of both.

Times are of calls in one warm process. Where scikit-learn offers several solvers that suit, the fastest is the peer.
"""

import sys
import time
from functools import cache, partial

import numpy as np
import scipy.sparse as sp
from sklearn import (
    calibration,
    cluster,
    datasets,
    decomposition,
    ensemble,
    linear_model,
    manifold,
    metrics,
    mixture,
    model_selection,
    neighbors,
    pipeline,
    preprocessing,
    svm,
    tree,
)
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from benchmarks.harness import SCRATCH, Run, data, process, report
from ngramlab.estimators.chain import Chain
from ngramlab.estimators.clusters.incomplete import Imputer
from ngramlab.estimators.clusters.kmeans import KMeans
from ngramlab.estimators.clusters.mixtures import GaussianMixture
from ngramlab.estimators.decomposition.isomap import Isomap
from ngramlab.estimators.decomposition.kernel_pca import KernelPCA
from ngramlab.estimators.decomposition.pca import PCA
from ngramlab.estimators.features import PolynomialFeatures, Standardiser
from ngramlab.estimators.kernel.kernels import gram_matrix
from ngramlab.estimators.kernel.neighbours import NeighboursClassifier, NeighboursRegressor
from ngramlab.estimators.kernel.svm import KernelSVM
from ngramlab.estimators.linear.bayesian import BayesianRegression
from ngramlab.estimators.linear.lasso import Lasso
from ngramlab.estimators.linear.logistic import LogisticRegression
from ngramlab.estimators.linear.regression import LeastSquares, Ridge
from ngramlab.estimators.linear.sgd import SGD
from ngramlab.estimators.linear.svm import LinearSVM
from ngramlab.estimators.metrics import calibration_error, f1_score, log_loss
from ngramlab.estimators.selection.calibration import Calibrated
from ngramlab.estimators.selection.splits import k_fold
from ngramlab.estimators.selection.validation import GridSearch, learning_curve
from ngramlab.estimators.trees.bagging import BaggingClassifier, BaggingRegressor
from ngramlab.estimators.trees.decision import TreeClassifier, TreeRegressor

VECTORISERS = {
    "words": {},
    "pairs": {"ngram_range": (1, 2), "min_df": 2, "sublinear_tf": True, "token_pattern": r"\w+|[^\w\s]"},
    "characters": {"analyzer": "char_wb", "ngram_range": (2, 4), "max_features": 15_000, "sublinear_tf": True},
}


def race(job, ours, peers, measure, quality):
    """Report the time of each function, and the `quality` of what it returns."""
    run, result = fastest(ours, warm=True)
    timed = {name: fastest(peer) for name, peer in peers.items()}
    name = min(timed, key=lambda name: timed[name][0].seconds)
    report(job, run, name, timed[name][0], f"{measure} {quality(result):.5g} / {quality(timed[name][1]):.5g}")


def fastest(function, warm=False):
    """Return the best time of up to 20 calls (one, if it takes 2 s), and a result. `warm` compiles first."""
    times = []
    if warm:
        function()
    time.sleep(0.1)  # The last call's BLAS or OpenMP threads spin for a while.
    while (sum(times) < 0.6 and len(times) < 20) or (len(times) == 1 and times[0] < 2):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return Run(min(times)), result


def fits(job, ours, peers, split, measure="score", quality=None, predict=False):
    """Race the fit of estimators or, with `predict`, their fit and predictions. They are scored on held-out rows."""
    X, y, new, truth = split

    def run(model):
        return lambda: (model.fit(X, y), model.predict(new) if predict else None)[0]

    peers = peers if isinstance(peers, dict) else {type(peers).__name__: peers}
    name, score = f"{job}, {X.shape[0]:,} × {X.shape[1]:,}", quality or (lambda model: model.score(new, truth))
    race(name, run(ours), {name: run(peer) for name, peer in peers.items()}, measure, score)


def halves(X, y):
    return X[: len(y) // 2], y[: len(y) // 2], X[len(y) // 2 :], y[len(y) // 2 :]


def values(rows, columns):
    return halves(*datasets.make_regression(2 * rows, columns, noise=50, random_state=0))


def labels(rows, columns, classes=3):
    settings = {"n_informative": columns // 2, "n_redundant": 0, "n_classes": classes, "random_state": 0}
    return halves(*datasets.make_classification(2 * rows, columns, **settings))


def blobs(rows, columns):
    return halves(*datasets.make_blobs(2 * rows, columns, centers=10, cluster_std=6, random_state=0))


@cache
def texts(name="20news", features="words", step=1):
    """Return tf-idf features and labels of every `step`-th training and test document. They are kept on disk."""
    paths = [sorted((data(name) / part).glob("*/*")) for part in ("train", "test")]
    files = [SCRATCH / f"{name}-{features}-{part}.npz" for part in ("train", "test")]
    if not files[1].exists():
        vectoriser = TfidfVectorizer(input="filename", encoding="latin-1", dtype=np.float32, **VECTORISERS[features])
        sp.save_npz(files[0], vectoriser.fit_transform(paths[0]).sorted_indices(), compressed=False)
        sp.save_npz(files[1], vectoriser.transform(paths[1]), compressed=False)
    y, truth = (np.unique([path.parent.name for path in part], return_inverse=True)[1][::step] for part in paths)
    return sp.load_npz(files[0])[::step], y, sp.load_npz(files[1])[::step], truth


def regression():
    for split in (values(200, 10), values(50_000, 100)):
        fits("Least squares", LeastSquares(), linear_model.LinearRegression(), split)
        fits("Ridge", Ridge(), linear_model.Ridge(), split)
        fits("Lasso", Lasso(), linear_model.Lasso(tol=1e-6), split)
        fits("Bayesian regression", BayesianRegression(), linear_model.BayesianRidge(), split)
        fits("Ridge by SGD", Ridge(solver=SGD()), linear_model.SGDRegressor(random_state=0), split)
    for X in (values(200, 5)[0], values(50_000, 10)[0]):
        for job, ours, peer in [
            ("Cubic features", PolynomialFeatures(3), preprocessing.PolynomialFeatures(3, include_bias=False)),
            ("Z-scores", Standardiser(), preprocessing.StandardScaler()),
        ]:
            calls = [lambda model=model, X=X: model.fit_transform(X) for model in (ours, peer)]
            race(f"{job}, {len(X):,} × {X.shape[1]}", calls[0], {type(peer).__name__: calls[1]}, "norm", np.linalg.norm)


def linear_svm():
    for split in (labels(200, 10), labels(50_000, 50), labels(5000, 400)):
        fits("Linear SVM", LinearSVM(), svm.LinearSVC(), split)
    for split in (texts(step=20), texts(), texts(features="pairs")):
        fits("Linear SVM, 20news", LinearSVM(), svm.LinearSVC(tol=0.1), split)
    X, y, new, truth = texts()
    split = X.astype(float), y, new.astype(float), truth
    fits("Linear SVM, 20news in float64", LinearSVM(), svm.LinearSVC(tol=0.1), split)


def dense_svm():
    X, y, new, truth = texts("c50", "characters")
    scaler = Chain([Standardiser()]).fit(X.toarray())
    X, new = (preprocessing.normalize(scaler.transform(part.toarray())) for part in (X, new))
    ours, peer = LinearSVM(class_weight="balanced"), svm.LinearSVC(class_weight="balanced", tol=0.1)
    fits("Linear SVM, c50 z-scores", ours, peer, (X, y, new, truth))


def calibrated():
    X, y, _, _ = texts(features="pairs")
    scaled = Calibrated(LinearSVM(class_weight="balanced", class_scaling="naive_bayes"))
    job = f"Calibrated SVM with naive-Bayes scaling, 20news, {X.shape[0]:,} × {X.shape[1]:,}"
    report(job, fastest(lambda: scaled.fit(X, y), warm=True)[0], note="scikit-learn has no such scaling")
    for split in (texts(step=20), texts()):
        peer = calibration.CalibratedClassifierCV(svm.LinearSVC(tol=0.1), method="temperature", cv=3, ensemble=False)

        def error(model, split=split):
            return calibration_error(split[3], model.predict_proba(split[2]))

        fits("Calibrated SVM, 20news", Calibrated(LinearSVM()), peer, split, "calibration error", error)


def logistic():
    for job, split, C in [
        ("", labels(200, 10), 1),
        ("", labels(50_000, 50), 1),
        (", 20news", texts(step=20), 10),
        (", 20news", texts(), 10),
        (", c50", texts("c50"), 100),
    ]:

        def objective(model, split=split, C=C):
            loss = log_loss(split[1], model.predict_proba(split[0]))
            return loss + np.sum(model.coef_.astype(float) ** 2) / (2 * C * len(split[1]))

        solvers = ["newton-cg"] if job else ["lbfgs", "newton-cg"]  # On text, lbfgs takes longer.
        peers = {name: linear_model.LogisticRegression(C=C, solver=name) for name in solvers}
        fits(f"Logistic regression{job}", LogisticRegression(C), peers, split, "objective", objective)


def kernel_svm():
    for job, split, gamma in [
        ("", labels(200, 10), 0.05),
        ("", labels(10_000, 20, 2), 0.02),
        ("", labels(10_000, 20, 10), 0.02),
        (", 20news", texts(step=6), 0.5),
    ]:
        job = f"Kernel SVM{job}, {split[1].max() + 1} classes"
        fits(job, KernelSVM(10, gamma=gamma), svm.SVC(C=10, gamma=gamma, cache_size=600), split)


def kernels():
    for X in (blobs(200, 10)[0], blobs(4000, 100)[0], texts(step=3)[0]):
        peer = {"rbf_kernel": lambda X=X: metrics.pairwise.rbf_kernel(X, gamma=0.001)}
        job = f"RBF kernel, {X.shape[0]:,} × {X.shape[1]:,}"
        race(job, lambda X=X: gram_matrix(X, kernel="rbf", gamma=0.001), peer, "mean", np.mean)


def pca():
    for split, count, solvers in [
        (blobs(200, 10), 2, ["covariance_eigh"]),
        (blobs(50_000, 200), 10, ["covariance_eigh"]),
        (blobs(2500, 5000), 5, ["arpack", "randomized"]),
        (texts(step=20), 2, ["arpack"]),
        (texts(), 2, ["arpack"]),
        (texts(), 100, ["arpack"]),
    ]:
        peers = {solver: decomposition.PCA(count, svd_solver=solver) for solver in solvers}
        fits(f"PCA to {count}", PCA(count), peers, split, "variance", lambda model: model.explained_variance_.sum())


def kernel_pca():
    def variance(model):
        return getattr(model, "kernel_pca_", model).eigenvalues_.sum()

    for kernel, split, gamma in [
        ("rbf", blobs(200, 10), 0.001),
        ("rbf", blobs(4000, 20), 0.001),
        ("rbf", texts(step=3), 1),
        ("cosine", texts(step=20), 1),
    ]:
        settings = {"n_components": 2, "kernel": kernel, "gamma": gamma}
        peers = {name: decomposition.KernelPCA(eigen_solver=name, **settings) for name in ("arpack", "randomized")}
        fits(f"Kernel PCA, {kernel}", KernelPCA(**settings), peers, split, "eigenvalues", variance)
    for rows in (300, 2000):
        split = halves(*datasets.make_s_curve(2 * rows, random_state=0))
        fits("Isomap", Isomap(), manifold.Isomap(n_neighbors=10), split, "eigenvalues", variance)


def in_process(path, module, settings):
    """Run a kernel PCA of a stored matrix as a whole process. Its output is the sum of the eigenvalues."""
    code = f"""
import scipy.sparse
from {module} import KernelPCA
model = KernelPCA(2, {settings})
model.fit_transform(scipy.sparse.load_npz({str(path)!r}))
print(format(model.eigenvalues_.sum(), ".5g"), end="")
"""
    return process(sys.executable, "-c", code)


def cosine_map():
    KernelPCA(kernel="cosine").fit(texts()[0])
    path = SCRATCH / "20news-words-train.npz"
    ours = in_process(path, "ngramlab.estimators.decomposition.kernel_pca", "kernel='cosine'")
    peer = in_process(path, "sklearn.decomposition", "kernel='cosine', eigen_solver='arpack'")
    report(
        "Cosine kernel PCA, 20news, whole process", ours, "arpack", peer, f"eigenvalues {ours.output} / {peer.output}"
    )


def nystrom():
    path = SCRATCH / "novel-pieces.npz"
    if not path.exists():
        ids = {}
        with (data("lm-novels") / "train.txt").open(encoding="utf-8") as lines:
            tokens = np.fromiter((ids.setdefault(word, len(ids)) for line in lines for word in line.split()), np.int32)
        counts = sp.csr_matrix((np.ones(15_000_000, np.float32), tokens[:15_000_000], np.arange(100_001) * 150))
        counts.sum_duplicates()
        sp.save_npz(path, TfidfTransformer().fit_transform(counts).astype(np.float32), compressed=False)
    sample = sp.load_npz(path)[::10]
    for kernel in ("intersection", "jaccard", "rbf"):
        exact, rough = (KernelPCA(kernel=kernel, landmarks=m).fit_transform(sample) for m in (None, 2000))
        agreement = ", ".join(f"{abs(np.corrcoef(a, b)[0, 1]):.4f}" for a, b in zip(exact.T, rough.T, strict=True))
        run = in_process(path, "ngramlab.estimators.decomposition.kernel_pca", f"kernel={kernel!r}")
        note = f"correlation with the exact axes on 10,000 rows {agreement}"
        report(f"Nyström kernel PCA, {kernel}, 100,000 documents, whole process", run, note=note)


def clusters():
    for split, k in [(blobs(200, 10), 10), (blobs(100_000, 20), 10), (blobs(20_000, 100), 50), (texts(), 20)]:
        peer = cluster.KMeans(k, n_init=4, random_state=0)
        fits(f"k-means into {k}", KMeans(k), peer, split, "inertia", lambda model: model.inertia_)
    for split in (blobs(200, 3), blobs(20_000, 20)):
        for ours, theirs in [("full", "full"), ("diagonal", "diag")]:
            peer = mixture.GaussianMixture(10, covariance_type=theirs, random_state=0)
            fits(f"Gaussian mixture, {ours}", GaussianMixture(10, ours, n_init=1), peer, split)


def neighbours():
    for split in (labels(200, 10), labels(50_000, 6), labels(10_000, 50)):
        peers = {f"KNeighborsClassifier, n_jobs={n}": neighbors.KNeighborsClassifier(n_jobs=n) for n in (1, -1)}
        fits("Neighbours", NeighboursClassifier(), peers, split, predict=True)
    peer = neighbors.KNeighborsClassifier(metric="cosine")
    fits("Neighbours, 20news", NeighboursClassifier(metric="cosine"), peer, texts(), predict=True)
    for split in (values(200, 10), values(10_000, 20)):
        fits("Neighbours for values", NeighboursRegressor(), neighbors.KNeighborsRegressor(), split, predict=True)


def trees():
    for rows in (200, 20_000):
        fits("Tree for classes", TreeClassifier(), tree.DecisionTreeClassifier(random_state=0), labels(rows, 20))
        fits("Tree for values", TreeRegressor(), tree.DecisionTreeRegressor(random_state=0), values(rows, 20))
    for rows in (200, 5000):
        settings = {"n_estimators": 25, "random_state": 0}
        fits("Bagging for classes", BaggingClassifier(), ensemble.BaggingClassifier(**settings), labels(rows, 20))
        fits("Bagging for values", BaggingRegressor(), ensemble.BaggingRegressor(**settings), values(rows, 20))


def evaluation():
    for rows in (200, 20_000):
        split, folds, alphas = values(rows, 30), k_fold(rows), [0.1, 1, 10, 100]
        ours = GridSearch(Chain([Standardiser(), Ridge()]), {"ridge__alpha": alphas}, folds)
        steps = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.Ridge())
        fits(
            "Grid search of a chain",
            ours,
            model_selection.GridSearchCV(steps, {"ridge__alpha": alphas}, cv=folds),
            split,
        )
        _curves(*split[:2], folds)
        _folds_and_f1(*np.random.default_rng(0).integers(20, size=(2, 10 * rows)))


def _curves(X, y, folds):
    def peer():
        return model_selection.learning_curve(linear_model.Ridge(), X, y, train_sizes=(0.3, 0.6, 1.0), cv=folds)[2]

    def ours():
        return learning_curve(Ridge(), X, y, (0.3, 0.6, 1), folds).held_out

    race(f"Learning curve, {len(y):,} rows", ours, {"learning_curve": peer}, "last score", lambda s: s[-1].mean())


def _folds_and_f1(y, guess):
    peer = {"StratifiedKFold": lambda: list(model_selection.StratifiedKFold(shuffle=True).split(y, y))}
    race(f"Stratified folds, {len(y):,} rows", lambda: k_fold(len(y), labels=y), peer, "folds", len)
    peer = {"f1_score": lambda: metrics.f1_score(y, guess, average="macro")}
    race(f"Macro F1, {len(y):,} rows", lambda: f1_score(y, guess), peer, "F1", float)


def missing():
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    for rows, columns in ((200, 5), (20_000, 20)):
        random = np.random.default_rng(0)
        whole = random.normal(size=(rows, columns)) @ np.triu(np.ones((columns, columns)))
        gappy = np.where(random.random(whole.shape) < 0.1, np.nan, whole)

        def error(filled, whole=whole, gappy=gappy):
            return np.sqrt(np.mean((filled - whole)[np.isnan(gappy)] ** 2))

        ours, peer = (partial(model.fit_transform, gappy) for model in (Imputer(), IterativeImputer()))
        race(f"Filling in a tenth, {rows:,} × {columns}", ours, {"IterativeImputer": peer}, "RMS error", error)


def kernel_functions():
    """scikit-learn takes no objects, so its user computes the whole Gram matrix first."""

    def jaccard(a, b):
        return len(a & b) / len(a | b)

    random = np.random.default_rng(0)
    y = np.arange(1000) % 2
    sets = [set((random.integers(60, size=20) + 20 * label).tolist()) for label in y]

    def gram():
        return np.array([[jaccard(a, b) for b in sets] for a in sets])

    peer = {"SVC": lambda: svm.SVC(kernel="precomputed").fit(gram(), y)}
    ours = partial(KernelSVM(kernel=jaccard).fit, sets, y)
    race("Kernel SVM, 1,000 sets", ours, peer, "support vectors", lambda model: len(model.support_))
    peer = {"KernelPCA": lambda: decomposition.KernelPCA(2, kernel="precomputed").fit(gram())}
    ours = partial(KernelPCA(2, jaccard).fit, sets)
    race("Kernel PCA, 1,000 sets", ours, peer, "eigenvalues", lambda model: model.eigenvalues_.sum())


def manual():
    """The rows of docs/performance/estimators.md."""
    numbers, classes = values(50_000, 100), labels(50_000, 50)
    fits("Least squares", LeastSquares(), linear_model.LinearRegression(), numbers)
    fits("Ridge", Ridge(), linear_model.Ridge(), numbers)
    fits("Lasso", Lasso(), linear_model.Lasso(tol=1e-6), numbers)
    peers = {name: linear_model.LogisticRegression(solver=name) for name in ("lbfgs", "newton-cg")}
    fits("Logistic regression", LogisticRegression(), peers, classes)
    fits("Linear SVM", LinearSVM(), svm.LinearSVC(), classes)
    fits("Kernel SVM", KernelSVM(10, gamma=0.02), svm.SVC(C=10, gamma=0.02, cache_size=600), labels(10_000, 20, 2))
    fits("Neighbours", NeighboursClassifier(), neighbors.KNeighborsClassifier(), labels(10_000, 50), predict=True)
    fits("Tree", TreeClassifier(), tree.DecisionTreeClassifier(random_state=0), labels(20_000, 20))
    peer = decomposition.PCA(10, svd_solver="covariance_eigh")
    fits("PCA", PCA(10), peer, blobs(50_000, 200), "variance", lambda model: model.explained_variance_.sum())
    peer = decomposition.KernelPCA(2, kernel="rbf", gamma=0.001, eigen_solver="arpack")
    fits("Kernel PCA", KernelPCA(gamma=0.001), peer, blobs(4000, 20), "variance", lambda m: m.eigenvalues_.sum())
    peer = cluster.KMeans(10, n_init=4, random_state=0)
    fits("k-means", KMeans(10), peer, blobs(100_000, 20), "inertia", lambda model: model.inertia_)
    peer = mixture.GaussianMixture(10, random_state=0)
    fits("Gaussian mixture", GaussianMixture(10, n_init=1), peer, blobs(20_000, 20))


JOBS = {
    job.__name__: job
    for job in (
        *(regression, linear_svm, dense_svm, calibrated, logistic, kernel_svm, kernels, pca, kernel_pca),
        *(cosine_map, nystrom, clusters, neighbours, trees, evaluation, missing, kernel_functions, manual),
    )
}
