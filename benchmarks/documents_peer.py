"""scikit-learn's side of the document benchmarks, as a user would write it: `python documents_peer.py KIND JOB ...`.

The last line printed is JSON, with the seconds that the job took after its imports.
"""

import json
import pickle
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import sklearn
from sklearn.feature_extraction.text import TfidfVectorizer

# Like ours, these take each Han character for a word.
WORDS = r"[一-鿿]|\w+(?:['\-]\w+)*"
WORDS_AND_MARKS = WORDS + r"|[^\w\s]"


def read(source):
    """Return the texts and labels of a folder of folders, or of JSON Lines."""
    if Path(source).is_dir():
        files = sorted(Path(source).glob("*/*"))
        return [file.read_text("latin-1") for file in files], np.array([file.parent.name for file in files])
    rows = list(map(json.loads, Path(source).read_text().splitlines()))
    return [row["text"] for row in rows], np.array([row["label"] for row in rows])


def opening(text):
    return " ".join(text[:400].lower().split()[:26])  # About 30 tokens.


def tfidf(kind, pattern, dtype="float64"):
    grams = {"analyzer": "char_wb", "ngram_range": (3, 4)} if kind == "characters" else {"token_pattern": pattern}
    return TfidfVectorizer(sublinear_tf=True, min_df=2, dtype=np.dtype(dtype).type, **grams)


def recipe():
    words = {"token_pattern": WORDS_AND_MARKS, "ngram_range": (1, 2), "min_df": 2}
    blocks = {
        "words": TfidfVectorizer(binary=True, use_idf=False, **words),
        "chars": TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True, min_df=2),
        "opening": TfidfVectorizer(sublinear_tf=True, preprocessor=opening, **words),
    }
    weights = {"words": 0.75, "chars": 0.6, "opening": 0.3}
    return sklearn.pipeline.FeatureUnion(list(blocks.items()), transformer_weights=weights)


def fit(kind, source):
    """Fit once to calibrate and once on everything, as we do, but without our scaling for each class."""
    features, (texts, y) = recipe() if kind == "words" else tfidf(kind, WORDS_AND_MARKS), read(source)
    X = features.fit_transform(texts)
    svm = sklearn.svm.LinearSVC(C=2, class_weight="balanced", tol=0.1, dual=True)
    kept, held = sklearn.model_selection.train_test_split(np.arange(len(y)), test_size=0.33, stratify=y, random_state=0)
    frozen = sklearn.frozen.FrozenEstimator(svm.fit(X[kept], y[kept]))
    once = [(np.arange(len(held)),) * 2]
    calibrated = sklearn.calibration.CalibratedClassifierCV(frozen, method="temperature", cv=once).fit(X[held], y[held])
    svm.fit(X, y)
    return features, calibrated


def answer(model, source):
    (features, calibrated), (texts, y) = model, read(source)
    P = calibrated.predict_proba(features.transform(texts))
    labels = calibrated.classes_[P.argmax(axis=1)]
    sys.stdout.writelines(f"{label}\t{p:.3f}\n" for label, p in zip(labels, P.max(axis=1), strict=True))
    return {"accuracy": np.mean(labels == y)}


def train(kind, source, model):
    Path(model).write_bytes(pickle.dumps(fit(kind, source)))


def predict(kind, source, model):
    return answer(pickle.loads(Path(model).read_bytes()), source)


def classify(kind, known, test):
    return answer(fit(kind, known), test)


def kernel_pca(kind, source, solver="arpack", dtype="float32"):
    X = tfidf(kind, WORDS, dtype).fit_transform(read(source)[0])
    pca = sklearn.decomposition.KernelPCA(2, kernel="cosine", eigen_solver=solver, random_state=0)
    np.savetxt(sys.stdout, pca.fit_transform(X))


def pca(kind, source):
    """The same coordinates without the Gram matrix, which is the quickest way that scikit-learn has."""
    X = tfidf(kind, WORDS, "float32").fit_transform(read(source)[0])
    np.savetxt(sys.stdout, sklearn.decomposition.PCA(2, svd_solver="arpack", random_state=0).fit_transform(X))


def cluster(kind, source):
    texts, y = read(source)
    X, k = tfidf(kind, WORDS, "float32").fit_transform(texts), len(set(y))
    Z = sklearn.decomposition.TruncatedSVD(min(4 * k, len(y) // 3), random_state=0).fit_transform(X)
    found = sklearn.cluster.KMeans(k, n_init=10, random_state=0).fit_predict(sklearn.preprocessing.normalize(Z))
    return {"agreement": sklearn.metrics.adjusted_rand_score(y, found)}


#: Each job, and the parts of scikit-learn that it needs.
_CLASSIFYING = ("calibration", "frozen", "model_selection", "pipeline", "svm")
JOBS = {
    "train": (train, _CLASSIFYING),
    "predict": (predict, _CLASSIFYING),
    "classify": (classify, _CLASSIFYING),
    "kernel-pca": (kernel_pca, ("decomposition",)),
    "map": (pca, ("decomposition",)),
    "cluster": (cluster, ("cluster", "decomposition")),
}

if __name__ == "__main__":
    kind, name, *arguments = sys.argv[1:]
    job, modules = JOBS[name]
    for module in modules:
        import_module(f"sklearn.{module}")
    start = time.perf_counter()
    found = job(kind, *arguments) or {}
    print(json.dumps(found | {"seconds": time.perf_counter() - start}))
