# The zone of times that name none, of each day's partition, and of SQL.
timezone: America/New_York
