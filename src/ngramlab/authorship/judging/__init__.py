"""From scores to verdicts: who is closest, whether that is close enough, and how often such verdicts are wrong."""
