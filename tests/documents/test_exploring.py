from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import KernelPCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import adjusted_rand_score, pairwise_distances

from ngramlab.documents.choices import KERNELS
from ngramlab.documents.clustering import cluster_documents
from ngramlab.documents.mapping import map_documents
from ngramlab.errors import InputError, UsageError

VOICES = Path(__file__).parents[2] / "corpora" / "voices"


def collection(sizes=(60, 40, 20), joiner=" "):
    random = np.random.default_rng(0)
    labels = [topic for topic, size in zip("abc", sizes, strict=False) for _ in range(size)]
    words = (
        [f"{topic * 2}{i}" for i in random.integers(8, size=6)] + [f"x{i}" for i in random.integers(40, size=8)]
        for topic in labels
    )
    return [joiner.join(own) for own in words], labels


@pytest.mark.parametrize("kernel", KERNELS)
def test_coordinates_are_those_of_scikit_learn_up_to_sign(kernel):
    texts, _ = collection()
    X = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(texts).toarray()
    sets = CountVectorizer(binary=True, min_df=2).fit_transform(texts).toarray() > 0
    K = {
        "cosine": X @ X.T,
        "intersection": np.minimum(X[:, None], X[None]).sum(axis=2),
        "jaccard": 1 - pairwise_distances(sets, metric="jaccard"),
        "rbf": np.exp(-pairwise_distances(X, metric="sqeuclidean") / X.var(axis=0).sum()),
    }[kernel]
    peer, result = KernelPCA(2, kernel="precomputed").fit_transform(K), map_documents(texts, kernel=kernel)
    assert np.allclose(result.coordinates * np.sign((result.coordinates * peer).sum(axis=0)), peer, atol=2e-4)
    total = K.trace() - K.sum() / len(K)
    assert [axis.variance for axis in result.axes] == pytest.approx((peer**2).sum(axis=0) / total, rel=1e-3)


def test_the_words_at_an_axis_end_are_those_of_the_documents_there():
    texts, labels = collection((50, 50))
    result = map_documents(texts, top=5)
    ends = result.axes[0].negative_words, result.axes[0].positive_words
    for words, row in zip(ends, (result.coordinates[:, 0].argmin(), result.coordinates[:, 0].argmax()), strict=True):
        assert [word[0] for word in words] == [labels[row]] * 5


def test_an_approximation_is_named_and_close():
    texts, _ = collection((200, 120, 60))
    exact, rough = (map_documents(texts, kernel="intersection", landmarks=n) for n in (None, 100))
    assert (exact.method, rough.method) == ("exact", "nystrom")
    assert exact.approximation_error == 0 < rough.approximation_error < 1
    assert abs(np.corrcoef(exact.coordinates[:, 0], rough.coordinates[:, 0])[0, 1]) > 0.99


@pytest.mark.parametrize("method", ["kmeans", "mixture"])
@pytest.mark.parametrize("joiner", [" ", ""])
def test_clusters_recover_topics_largest_first(method, joiner):
    texts, labels = collection(joiner=joiner)
    result = cluster_documents(texts, labels=labels, method=method, top=3)
    assert result.agreement == pytest.approx(adjusted_rand_score(labels, result.assignments))
    assert result.agreement > 0.9
    for cluster, topic in zip(result.clusters, "abc", strict=True):
        assert cluster.label == topic and all(topic in word for word in cluster.words)
        assert {labels[int(source.split()[1]) - 1] for source in cluster.typical} == {topic}
    assert np.array_equal(cluster_documents(texts, clusters=3, method=method).assignments, result.assignments)


def test_agreement_is_about_zero_for_labels_at_random():
    texts, _ = collection()
    labels = np.random.default_rng(0).permutation(np.arange(120) % 40)
    assert abs(cluster_documents(texts, labels=labels).agreement) < 0.05


def test_style_follows_the_common_words_and_subject_the_telling_ones():
    random, texts, writers, subjects = np.random.default_rng(0), [], [], []
    for number in range(40):
        writer, subject = number % 2, number // 2 % 2
        rates = np.where(np.arange(20) % 2 == writer, 2, 1) / 30
        words = [f"the{i}" for i in random.choice(20, 300, p=rates)]
        words += [f"noun{subject}x{i}" for i in random.integers(60, size=40)]
        texts.append(" ".join(words))
        writers.append(writer)
        subjects.append(subject)
    assert cluster_documents(texts, labels=subjects).agreement == 1
    assert cluster_documents(texts, labels=writers, by="style", commonest=20).agreement == 1
    chart = map_documents(texts, by="style", commonest=20, top=4)
    assert abs(np.corrcoef(chart.coordinates[:, 0], writers)[0, 1]) > 0.95
    assert len({int(word[3:]) % 2 for word in chart.axes[0].positive_words}) == 1


@pytest.mark.parametrize(
    "settings", [{"by": "style", "weighting": "count"}, {"commonest": 9}, {"by": "style", "kernel": "jaccard"}]
)
def test_a_setting_of_the_other_aspect_is_refused(settings):
    with pytest.raises(UsageError):
        map_documents(VOICES, **settings)


def test_nine_works_fall_into_their_three_voices():
    assert cluster_documents(VOICES).agreement == pytest.approx(1)


@pytest.mark.parametrize("kernel", KERNELS)
def test_two_documents_and_an_empty_one_have_a_map(kernel):
    assert np.isfinite(map_documents(["one cat", "a dog", ""], kernel=kernel).coordinates).all()
    assert map_documents(["one cat", "a dog"], kernel=kernel).coordinates.shape == (2, 1)


@pytest.mark.parametrize("texts", [["only one"], ["same text"] * 5, ["Same text", "same  text"], ["", " "], []])
@pytest.mark.parametrize("function", [map_documents, cluster_documents])
def test_documents_that_do_not_differ_are_refused(function, texts):
    with pytest.raises(InputError):
        function(texts)
