from .batch import Batch as Batch
from .formats import BINARY_FORMATS as BINARY_FORMATS
from .formats import TABLE_FORMATS as TABLE_FORMATS
from .formats import binary_table_format as binary_table_format
from .formats import is_frame as is_frame
from .formats import sniff_table as sniff_table
from .formats import table_format as table_format
from .table import Table as Table
