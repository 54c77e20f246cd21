"""The peers of `bench_authors`, each run as a process of its own: `python author_peers.py PEER PATH`."""

import math
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOKEN = re.compile(r"\w+(?:['-]\w+)*|\S")


def read(folder):
    files = sorted(folder.glob("*/*"))
    return [path.read_text(encoding="utf-8") for path in files], [path.parent.name for path in files]


def scikit_learn(folder):
    """The SVM's three blocks of z-scores, with no calibration. Solving through the Gram matrix is its fastest way."""
    import numpy as np
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import StandardScaler, normalize
    from sklearn.svm import LinearSVC

    (train, y), (test, truth) = read(folder / "train"), read(folder / "test")
    kept = {token for token, _ in Counter(TOKEN.findall(" ".join(train).lower())).most_common(300)}

    def masked(text):
        return [t if t in kept else "*" for t in TOKEN.findall(text)]

    blocks = []
    for settings in (
        {"tokenizer": TOKEN.findall, "token_pattern": None, "ngram_range": (1, 2)},
        {"analyzer": "char_wb", "ngram_range": (2, 4)},
        {"tokenizer": masked, "token_pattern": None, "ngram_range": (1, 3)},
    ):
        bag = TfidfVectorizer(max_features=6000, sublinear_tf=True, use_idf=False, dtype=np.float32, **settings)
        scaler = StandardScaler(copy=False)
        known = scaler.fit_transform(bag.fit_transform(train).toarray())
        blocks.append((normalize(known), normalize(scaler.transform(bag.transform(test).toarray()))))
    X, questioned = (np.hstack(parts) / 3**0.5 for parts in zip(*blocks, strict=True))
    root = np.linalg.cholesky((X @ X.T).astype(float) + 1e-5 * np.eye(len(X)))
    svm = LinearSVC(C=10, class_weight="balanced", dual=True, tol=0.05).fit(root, y)
    weights = X.T @ np.linalg.solve(root.T, svm.coef_.T).astype(np.float32)
    print(f"{np.mean(svm.classes_[(questioned @ weights + svm.intercept_).argmax(axis=1)] == truth):.1%}")


def kenlm(folder, memory="40M", at_once=2):
    """A bigram model an author, built `at_once` at a time and padded to one vocabulary, with no calibration."""
    import kenlm

    (train, y), (test, truth) = read(folder / "train"), read(folder / "test")
    train, test = ([" ".join(TOKEN.findall(text.lower())) for text in texts] for texts in (train, test))
    authors, size = sorted(set(y)), len({token for text in train for token in text.split()})

    def build(author):
        own = "".join(text + "\n" for text, label in zip(train, y, strict=True) if label == author)
        command = ["lmplz", "-o", "2", "-S", memory, "--vocab_estimate", "20000", "--vocab_pad", str(size)]
        arpa = Path(scratch) / f"{author}.arpa"
        subprocess.run(
            [*command, "--discount_fallback", "--arpa", arpa], input=own.encode(), capture_output=True, check=True
        )
        return arpa

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(at_once) as pool:
        test = [text.encode() for text in test]
        scores = [list(map(kenlm.Model(str(arpa)).score, test)) for arpa in pool.map(build, authors)]
    given = [authors[column.index(max(column))] for column in zip(*scores, strict=True)]
    print(f"{sum(a == b for a, b in zip(given, truth, strict=True)) / len(truth):.1%}")


def nltk(path):
    """Plug-in entropies of orders 1 to 6 alone: no interval, and nothing held out."""
    from nltk import FreqDist, ngrams

    text = re.sub("[^a-z ]", "", re.sub(r"\s", " ", path.read_text(encoding="utf-8-sig").lower()))
    for order in range(1, 7):
        counts = FreqDist(ngrams(text, order))
        print(-sum(count * math.log2(count / counts.N()) for count in counts.values()) / counts.N())


if __name__ == "__main__":
    peers = {"scikit-learn": scikit_learn, "kenlm-tuned": kenlm, "kenlm": lambda p: kenlm(p, "1G", 1), "nltk": nltk}
    peers[sys.argv[1]](Path(sys.argv[2]))
