"""The constant that the hash tables and fingerprints share."""

import numpy as np

#: 2^64 over the golden ratio. Multiplying by it spreads similar keys over the high bits. Stored models depend on it.
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
