import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from ngramlab.authorship.trees.branches import Branch, consensus_tree, cut, newick, ward_tree


def tree_of(*joins):
    return [Branch(children, height) for height, children in enumerate(joins, 1)]


def test_newick_has_branch_lengths_and_quotes_what_it_must():
    assert newick(tree_of((0, 1), (3, 2)), ["a", "O'Neill, E", "b_c"]) == "((a:1,'O''Neill, E':1):1,'b_c':2);"


def test_a_consensus_keeps_the_groups_of_a_majority():
    trees = [tree_of((0, 1), (4, 2), (5, 3)), tree_of((0, 1), (2, 3), (4, 5)), tree_of((0, 2), (1, 3), (4, 5))]
    assert newick(consensus_tree(trees, 4), "abcd") == "((a,b)67,c,d)100;"
    assert newick(consensus_tree(trees[1:], 4), "abcd") == "(a,b,c,d)100;"


def test_every_cut_is_scipys():
    pairs = pdist(np.random.default_rng(0).normal(size=(12, 3)))
    for clusters in range(1, 13):
        ours, theirs = (
            cut(ward_tree(squareform(pairs)), 12, clusters),
            fcluster(linkage(pairs, "ward"), clusters, "maxclust"),
        )
        assert len(set(ours)) == len(set(zip(ours, theirs, strict=True))) == len(set(theirs)) == clusters
