description: US airports. With no clock it is read whole, and a change in it recomputes every month.
path: ../../node_modules/vega-datasets/data/airports.csv
columns:
  - { name: iata, type: VARCHAR }
  - { name: name, type: VARCHAR }
  - { name: state, type: VARCHAR }
