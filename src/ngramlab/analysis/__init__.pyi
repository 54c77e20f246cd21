"""What type checkers and editors see, and the list from which `__init__` finds each name."""

from .classification import classify as classify
from .clusters import cluster as cluster
from .components import principal_components as principal_components
from .description import describe as describe
from .experiments.bayes_error import bayes_error_experiment as bayes_error_experiment
from .experiments.bias import bias_experiment as bias_experiment
from .experiments.capacity import capacity_experiment as capacity_experiment
from .experiments.checkerboard import checkerboard_experiment as checkerboard_experiment
from .experiments.dimensions import dimensions_experiment as dimensions_experiment
from .experiments.free_lunch import free_lunch_experiment as free_lunch_experiment
from .experiments.shattering import shattering_experiment as shattering_experiment
from .regression import regress as regress
