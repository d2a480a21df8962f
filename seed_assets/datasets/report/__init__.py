"""A dataset's report and its charts."""
