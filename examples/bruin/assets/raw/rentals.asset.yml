name: raw.rentals
type: duckdb.seed
parameters:
  path: rentals.csv
columns:
  - name: rental_id
    type: integer
    checks: [{ name: not_null }, { name: unique }]
  - name: started_at
    type: timestamp
