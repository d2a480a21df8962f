"""JSON and JSON Lines: selectors, records and columns, streamed where a document is large."""
