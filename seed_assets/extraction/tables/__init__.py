"""CSV, workbooks, Parquet and the cells of HTML tables: finding the header, the records and the columns."""
