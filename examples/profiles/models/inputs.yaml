inputs:
  - name: loans
    contract: { is_append_only: true, is_event_stream: true }
    app_defaults:
      csv: ../csv/loans.csv
      occurred_at_col: lent_at
      ids:
        - { select: card_id, type: card_id, entity: reader }
        - { select: lower(email), type: email, entity: reader }
  - name: searches
    contract: { is_append_only: true, is_event_stream: true }
    app_defaults:
      csv: ../csv/searches.csv
      occurred_at_col: searched_at
      ids:
        - { select: device_id, type: device_id, entity: reader }
        - { select: lower(email), type: email, entity: reader }
