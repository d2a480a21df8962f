"""What takes the place of SQLite and file locks when a project runs on several machines."""
