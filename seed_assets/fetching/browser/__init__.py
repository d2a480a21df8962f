"""Pages drawn by Chromium. It has no network of its own: the fetcher makes each of its requests."""
