"""Reading a table as people and their programs save it.

`delimited` and `workbook` turn a file into a `Grid` of text. `table` drops the rows that are not
data, and turns the wanted columns into labels and numbers.
"""

from socialrl.stats.reading.grid import Request
from socialrl.stats.reading.table import read_table

__all__ = ["Request", "read_table"]
