"""From text to tokens and their ids, and back."""
