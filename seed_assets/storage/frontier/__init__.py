"""The frontier of a crawl: the pages that it has seen, and which of them wait."""
