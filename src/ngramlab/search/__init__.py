"""The suffix index of a corpus: counts of any length, concordances, overlap, collocates and keywords.

The choices and defaults stand here, so that the commands can offer them without loading numpy.
"""

from typing import Literal, get_args

Sort = Literal["text", "left", "right"]
Side = Literal["both", "left", "right"]
Measure = Literal["log-likelihood", "mutual-information", "log-dice"]
Method = Literal["log-likelihood", "zeta"]
SORTS, SIDES, MEASURES, METHODS = map(get_args, (Sort, Side, Measure, Method))

DEFAULT_PATH = "index.db"
#: The shortest match that counts as overlap. Shorter ones are common between unrelated texts.
MIN_TOKENS = 13
#: The characters on each side of a hit, and the tokens on each side among which collocates are counted.
WIDTH, WINDOW = 40, 5
