"""One reader per outside tool, and one reader of tables.

Every input becomes a ``Table``. A format is a ``Recipe`` that says what the table's columns mean;
``extract`` follows it, and ``pool`` joins the samples of several inputs.
"""

from longpole._formats.reading import Data, read_samples

__all__ = ["Data", "read_samples"]
