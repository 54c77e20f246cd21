"""`python -m ngramlab` is the `ngram` command."""

from ngramlab.cli.main import run

if __name__ == "__main__":
    run()
