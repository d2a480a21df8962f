"""Transport, retries, credentials, host budgets and robots.txt."""
