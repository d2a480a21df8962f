"""From a URL to the YAML of a source, and from a redesigned page to mended selectors."""
