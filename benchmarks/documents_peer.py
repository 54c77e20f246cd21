"""scikit-learn's side of the document benchmarks, as a user would write it: `python documents_peer.py JOB PATH...`."""

import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

WORDS_AND_MARKS = r"\w+(?:['\-]\w+)*|[^\w\s]"


def read(folder):
    files = sorted(Path(folder).glob("*/*"))
    return [file.read_text("latin-1") for file in files], np.array([file.parent.name for file in files])


def recipe_features():
    from sklearn.pipeline import FeatureUnion

    words = {"token_pattern": WORDS_AND_MARKS, "ngram_range": (1, 2), "min_df": 2}
    opening = TfidfVectorizer(sublinear_tf=True, preprocessor=lambda text: text[:400].lower(), **words)
    tokenize = opening.build_tokenizer()
    blocks = {
        "words": TfidfVectorizer(binary=True, use_idf=False, **words),
        "chars": TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True, min_df=2),
        "opening": opening.set_params(tokenizer=lambda text: tokenize(text)[:30], token_pattern=None),
    }
    return FeatureUnion(list(blocks.items()), transformer_weights={"words": 0.75, "chars": 0.6, "opening": 0.3})


def classify(features, train, test):
    """Fit once to calibrate and once on everything, as we do, but without our scaling for each class."""
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.frozen import FrozenEstimator
    from sklearn.model_selection import train_test_split
    from sklearn.svm import LinearSVC

    texts, y = read(train)
    X = features.fit_transform(texts)
    svm = LinearSVC(C=2, class_weight="balanced", tol=0.1, dual=True)
    kept, held = train_test_split(np.arange(len(y)), test_size=1 / 3, stratify=y, random_state=0)
    frozen = FrozenEstimator(svm.fit(X[kept], y[kept]))
    calibrated = CalibratedClassifierCV(frozen, method="temperature").fit(X[held], y[held])
    svm.fit(X, y)
    texts, y = read(test)
    print(np.mean(svm.classes_[calibrated.predict_proba(features.transform(texts)).argmax(axis=1)] == y))


def kernel_pca(folder, dtype, solver):
    from sklearn.decomposition import KernelPCA

    features = TfidfVectorizer(
        sublinear_tf=True, min_df=2, token_pattern=r"\w+(?:['\-]\w+)*", dtype=np.dtype(dtype).type
    )
    X = features.fit_transform(read(folder)[0])
    np.savetxt(sys.stdout, KernelPCA(2, kernel="cosine", eigen_solver=solver, random_state=0).fit_transform(X))


if __name__ == "__main__":
    job, *paths = sys.argv[1:]
    if job == "recipe":
        classify(recipe_features(), *paths)
    elif job == "unigrams":
        classify(TfidfVectorizer(sublinear_tf=True, min_df=2, token_pattern=WORDS_AND_MARKS), *paths)
    else:
        kernel_pca(*paths, job)
