"""Web pages: records and fields by CSS, and the cells of their tables."""
