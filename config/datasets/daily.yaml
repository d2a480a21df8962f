description: The three airports by day; look for the blizzard of 8 and 9 February
key: [date]
sql: |
  SELECT
    hour::DATE AS date,
    sum(flights)::INT AS flights,
    sum(cancelled)::INT AS cancelled,
    round(weighted_avg(delay, flights - cancelled), 1) AS delay,
    max(wind_speed) AS top_wind_speed,
    min(visibility) AS least_visibility
  FROM airport_hours   -- only its sound rows
  GROUP BY ALL
