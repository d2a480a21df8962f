"""Credentials: keys, OAuth2 tokens, and logins through a form."""
