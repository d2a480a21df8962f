description: Each hour's weather beside its flight delays
join: {sources: [weather, delays], key: [airport, hour]}
time: hour
group_by: [airport]
# Gaps of up to three hours are filled and marked, as in temp_imputed. Longer ones are listed in quality.holes.
impute: {numeric: linear, max_gap: 3, fields: [temp, wind_speed, pressure, visibility]}
