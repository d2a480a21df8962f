description: Departures from New York's three airports, by scheduled hour
source_type: web_table
url: data/example/delays/{start}.html
partition: {by: day, start: 2013-02-01, end: 2013-02-28}
key: [airport, hour]
parse_rule:
  fields:   # without a selector, a field takes the column of its name
    - airport
    - {name: hour, type: datetime}
    - {name: flights, type: int, required: true}
    - {name: cancelled, type: int}
    - {name: delay, selector: Mean delay (min), type: float, unit: min, optional: true}
checks:
  - cancelled <= flights
