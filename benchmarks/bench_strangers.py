"""Authorship when the true author may be missing: how often strangers are named, and members turned away.

K candidates are drawn with `random.Random(seed).sample(sorted(authors), K)` and trained on alone. Members are the first
20 test texts of each, and strangers the first 5 of every other author. A background is 12 more of the same draw.
"""

import random
from functools import cache, partial

import numpy as np

from benchmarks.bench_authors import show
from benchmarks.harness import data
from ngramlab import AuthorModel

MEMBER_TEXTS, STRANGER_TEXTS, BACKGROUND = 20, 5, 12


@cache
def texts_by_author(corpus, part):
    folders = sorted((data(corpus) / part).iterdir())
    return {folder.name: [path.read_text(errors="replace") for path in sorted(folder.iterdir())] for folder in folders}


def is_sure(answer):
    return answer.label is not None and answer.probability > 0.9


def trial(corpus, size, seed, background):
    """Return one draw's shares, by name. Those "foretold" are the model's own error rates, where it has them."""
    train, test = texts_by_author(corpus, "train"), texts_by_author(corpus, "test")
    drawn = random.Random(seed).sample(sorted(train), size + background)
    others = {name: train[name] for name in drawn[size:]}
    model = AuthorModel.train({name: train[name] for name in drawn[:size]}, background=others or None)

    def answers(names, count):
        texts = [text for name in names for text in test[name][:count]]
        return list(model.attribute_many(texts, explain=False))

    members, strangers = answers(drawn[:size], MEMBER_TEXTS), answers(sorted(test.keys() - drawn), STRANGER_TEXTS)
    is_right = np.array([answer.closest for answer in members]) == np.repeat(drawn[:size], MEMBER_TEXTS)
    rates = {rate.verdict: rate for rate in model.learnt.error_rates}  # The last of each is for the longest texts.
    shares = {
        "strangers named above 0.9": np.mean([is_sure(answer) for answer in strangers]),
        "strangers not fitting": np.mean([not answer.fits for answer in strangers]),
        "members not fitting": np.mean([not answer.fits for answer in members]),
        "members right above 0.9": np.mean(is_right & [is_sure(answer) for answer in members]),
        "the same with --unlisted 0": np.mean(is_right & [answer.closest_probability > 0.9 for answer in members]),
        "members not fitting, foretold": rates["does not fit"].members,
    }
    if rates["named"].stranger_texts:
        shares["strangers not fitting, foretold"] = 1 - rates["named"].strangers
        shares["named above 0.9, foretold"] = rates["named surely"].strangers
    return shares


def protocol(corpus, seeds_by_size, background=0):
    for size, seeds in seeds_by_size.items():
        draws = [trial(corpus, size, seed, background) for seed in range(seeds)]
        figures = "; ".join(f"{name} {np.mean([draw[name] for draw in draws]):.1%}" for name in draws[0])
        show(f"{corpus}, {size} candidates, {background} in the background", figures)


def federalist():
    known = data("federalist") / "known"
    model = AuthorModel.train({name: known / name for name in ("hamilton", "jay")})
    answers = list(model.attribute_many(known / "madison", explain=False))
    highest = max(max(answer.scores.values()) for answer in answers)
    unfit = sum(not answer.fits for answer in answers)
    figures = f"{sum(map(is_sure, answers))} of 14 above 0.9, the highest {highest:.2f}; {unfit} do not fit"
    show("Madison's papers, given Hamilton and Jay", figures)

    passages = [texts[0] for texts in texts_by_author("novels", "test").values()]
    unfit = sum(not answer.fits for answer in AuthorModel.train(known).attribute_many(passages, explain=False))
    show("A passage by each novelist, given all three", f"{unfit} of {len(passages)} do not fit")


def one_known_work():
    """Verify each novelist's test passages, and other people's, from one novel and a background of 12."""
    train, test = texts_by_author("novels", "train"), texts_by_author("novels", "test")
    own, others = [], []
    for seed in range(4):
        author, *background = drawn = random.Random(seed).sample(sorted(train), 1 + BACKGROUND)
        strangers = [text for name in sorted(test.keys() - drawn) for text in test[name][:STRANGER_TEXTS]]
        writers = {name: train[name][:1] for name in background}
        ratios = [
            a.log10_ratio for a in AuthorModel.verify_against(test[author] + strangers, train[author][:1], writers)
        ]
        own += ratios[: len(test[author])]
        others += ratios[len(test[author]) :]
    for name, ratios in (("the author's", np.array(own)), ("strangers'", np.array(others))):
        shares = (np.mean(ratios >= 1), np.mean(ratios >= 0.3), np.mean(abs(ratios) < 0.3), np.mean(ratios <= -0.3))
        figures = "moderate or more for {:.0%}, any for {:.0%}, cannot tell {:.0%}, against {:.0%}"
        show(f"verify from one novel: {name} passages", figures.format(*shares))


JOBS = {
    "c50": partial(protocol, "c50", {2: 4, 5: 4, 16: 2}),
    "novels": partial(protocol, "novels", {2: 4, 5: 4, 16: 2}),
    "c50-background": partial(protocol, "c50", {2: 3, 5: 3}, BACKGROUND),
    "novels-background": partial(protocol, "novels", {2: 3, 5: 3}, BACKGROUND),
    "federalist": federalist,
    "one-known-work": one_known_work,
}
