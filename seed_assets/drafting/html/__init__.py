"""Lists, tables, fields and next links, found in a page that has no rule yet."""
