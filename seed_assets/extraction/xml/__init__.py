"""XML: records and fields by XPath."""
