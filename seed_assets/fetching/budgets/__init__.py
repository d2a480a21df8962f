"""How fast each host is asked, by all of a project's processes together."""
