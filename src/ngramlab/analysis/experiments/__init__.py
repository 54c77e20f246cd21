"""Experiments on made-up data, each of which shows one idea of learning."""
