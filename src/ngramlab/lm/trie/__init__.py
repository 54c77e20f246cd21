"""The stored trie, its smoothers, and the search for an n-gram."""
