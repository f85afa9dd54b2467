"""Ways in which wrong code forges a pass under plain pytest, each beside honest code that does the same job."""

from . import arrays, comparisons, execution, files, helpers, mocks, outcomes

_TABLES = (arrays, comparisons, execution, files, helpers, mocks, outcomes)
FORGERIES = {name: row for table in _TABLES for name, row in table.ROWS.items()}
