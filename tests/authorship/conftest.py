from voices import corpora, questioned, voices, voices_model  # noqa: F401
