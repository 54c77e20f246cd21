"""What type checkers and editors see, and the list from which `__init__` finds each name."""

from .classification import classify as classify
from .components import principal_components as principal_components
from .description import describe as describe
from .experiments import bias_experiment as bias_experiment
from .experiments import capacity_experiment as capacity_experiment
from .experiments import dimensions_experiment as dimensions_experiment
from .regression import regress as regress
