"""The peers for authorship and entropy, each run as a process of its own: `python author_peers.py PEER JOB ...`.

The last line printed is JSON, with the seconds that the job took after its imports.
"""

import json
import math
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

TOKEN = re.compile(r"[一-鿿]|\w+(?:['-]\w+)*|\S")


def read(source):
    """Return the texts and labels of a folder of folders, or of JSON Lines."""
    if Path(source).is_dir():
        files = sorted(Path(source).glob("*/*"))
        return [path.read_text(encoding="utf-8") for path in files], [path.parent.name for path in files]
    rows = list(map(json.loads, Path(source).read_text().splitlines()))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def judged(given, truth):
    print(*given, sep="\n")
    return {"accuracy": sum(a == b for a, b in zip(given, truth, strict=True)) / len(truth)}


def emptied(folder):
    shutil.rmtree(folder, ignore_errors=True)
    Path(folder).mkdir()
    return Path(folder)


def masked(kept, text):
    return [token if token in kept else "*" for token in TOKEN.findall(text)]


class ScikitLearn:
    """The SVM's three blocks of z-scores, with no calibration. Solving through the Gram matrix is its fastest way."""

    def __init__(self):
        import numpy as np
        from sklearn import preprocessing, svm
        from sklearn.feature_extraction import text

        self.np, self.preprocessing, self.svm, self.text = np, preprocessing, svm, text

    def train(self, source, folder):
        (emptied(folder) / "model").write_bytes(pickle.dumps(self._fit(source)))

    def attribute(self, source, folder):
        return self._answer(source, *pickle.loads((Path(folder) / "model").read_bytes()))

    def both(self, known, test):
        return self._answer(test, *self._fit(known))

    def _fit(self, source):
        np, (texts, y) = self.np, read(source)
        kept = {token for token, _ in Counter(TOKEN.findall(" ".join(texts).lower())).most_common(300)}
        blocks, parts = [], []
        for settings in (
            {"tokenizer": TOKEN.findall, "token_pattern": None, "ngram_range": (1, 2)},
            {"analyzer": "char_wb", "ngram_range": (2, 4)},
            {"tokenizer": partial(masked, kept), "token_pattern": None, "ngram_range": (1, 3)},
        ):
            bag = self.text.TfidfVectorizer(
                max_features=6000, sublinear_tf=True, use_idf=False, dtype=np.float32, **settings
            )
            scaler = self.preprocessing.StandardScaler(copy=False)
            parts.append(self.preprocessing.normalize(scaler.fit_transform(bag.fit_transform(texts).toarray())))
            blocks.append((bag, scaler))
        X = np.hstack(parts) / 3**0.5
        root = np.linalg.cholesky((X @ X.T).astype(float) + 1e-5 * np.eye(len(X)))
        svm = self.svm.LinearSVC(C=10, class_weight="balanced", dual=True, tol=0.05).fit(root, y)
        return blocks, X.T @ np.linalg.solve(root.T, svm.coef_.T).astype(np.float32), svm.intercept_, svm.classes_

    def _answer(self, source, blocks, weights, intercepts, authors):
        texts, truth = read(source)
        parts = [self.preprocessing.normalize(scale.transform(bag.transform(texts).toarray())) for bag, scale in blocks]
        return judged(authors[(self.np.hstack(parts) / 3**0.5 @ weights + intercepts).argmax(axis=1)].tolist(), truth)


class KenLM:
    """A model an author, built `at_once` at a time and padded to one vocabulary, with no calibration."""

    def __init__(self, memory="40M", at_once=2):
        import kenlm

        self.load, self.memory, self.at_once = kenlm.Model, memory, at_once

    def train(self, source, folder):
        texts, labels = read(source)
        self._build([self._cut(text.lower()) for text in texts], labels, emptied(folder), 2)

    def attribute(self, source, folder):
        texts, truth = read(source)
        return judged(self._likeliest([self._cut(text.lower()) for text in texts], folder), truth)

    def both(self, known, test):
        with tempfile.TemporaryDirectory() as folder:
            self.train(known, folder)
            return self.attribute(test, folder)

    def compare(self, unit, questioned, *candidates):
        """Plain likelihoods alone, with no correction for size and no interval."""
        text, *known = (self._cut(Path(path).read_text(), unit) for path in (questioned, *candidates))
        with tempfile.TemporaryDirectory() as folder:
            self._build(known, [Path(path).stem for path in candidates], Path(folder), 2 if unit == "word" else 4)
            print(*self._likeliest([text], folder))

    def _cut(self, text, unit="word"):
        return " ".join(TOKEN.findall(text) if unit == "word" else "▁".join(text.split()))

    def _build(self, texts, labels, folder, order):
        size = len({token for text in texts for token in text.split()})
        command = f"lmplz -o {order} -S {self.memory} --vocab_estimate 20000 --vocab_pad {size} --discount_fallback"

        def build(author):
            own = "".join(text + "\n" for text, label in zip(texts, labels, strict=True) if label == author)
            arguments = [*command.split(), "--arpa", folder / author]
            subprocess.run(arguments, input=own.encode(), capture_output=True, check=True)

        with ThreadPoolExecutor(self.at_once) as pool:
            list(pool.map(build, set(labels)))

    def _likeliest(self, texts, folder):
        models, texts = sorted(Path(folder).iterdir()), [text.encode() for text in texts]
        scores = [list(map(self.load(str(arpa)).score, texts)) for arpa in models]
        return [models[column.index(max(column))].name for column in zip(*scores, strict=True)]


class Nltk:
    def __init__(self):
        import nltk

        self.nltk = nltk

    def entropy(self, unit, path):
        """Plug-in entropies by order alone: no interval, and nothing held out."""
        text = Path(path).read_text(encoding="utf-8-sig")
        symbols = TOKEN.findall(text) if unit == "word" else text
        for order in range(1, 4 if unit == "word" else 7):
            counts = self.nltk.FreqDist(self.nltk.ngrams(symbols, order))
            total = counts.N()
            print(-sum(count * math.log2(count / total) for count in counts.values()) / total)


PEERS = {"scikit-learn": ScikitLearn, "KenLM": KenLM, "KenLM, untuned": partial(KenLM, "1G", 1), "NLTK": Nltk}

if __name__ == "__main__":
    name, job, *arguments = sys.argv[1:]
    peer, start = PEERS[name](), time.perf_counter()
    found = getattr(peer, job)(*arguments) or {}
    print(json.dumps(found | {"seconds": time.perf_counter() - start}))
