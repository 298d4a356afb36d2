models:
  - name: rides
    columns:
      - name: ride_id
        data_tests: [unique]

unit_tests:
  - name: fares_add_up_by_day
    model: station_days
    overrides:
      macros: { is_incremental: false }
    given:
      - input: ref('rides_by_day')
        format: sql
        rows: |
          select date '2026-03-01' as day, 1 as station_id, 2.50 as fare
          union all select date '2026-03-01', 1, 1.00
          union all select date '2026-03-02', 1, 4.00
      - input: ref('stations')
        rows:
          - { station_id: 1, name: Harbour }
    expect:
      format: csv
      rows: |
        day,station,rides,fares
        2026-03-01,Harbour,2,3.50
        2026-03-02,Harbour,1,4.00
