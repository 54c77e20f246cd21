from .bags import Grams as Grams
from .matrix import Features as Features
