description: Hourly weather at New York's three airports
source_type: api
url: data/example/weather/{start}.json   # an https:// URL works the same way
partition: {by: day, start: 2013-02-01, end: 2013-02-28}
key: [airport, hour]
parse_rule:
  list_selector: observations
  fields:
    - {name: airport, selector: station, allowed: [EWR, JFK, LGA]}
    - {name: hour, selector: time, type: datetime}
    - {name: temp, type: float, unit: °F, min: -40, max: 120}
    # Newark reported 1048 mph on 12 February. That row is kept, marked suspect, and left out of statistics.
    - {name: wind_speed, selector: wind.speed, type: float, unit: mph, min: 0, max: 150}
    - {name: precipitation, selector: precip, type: float, unit: in}
    - {name: pressure, type: float, unit: hPa}
    - {name: visibility, selector: visib, type: float, unit: mi}
