var_groups:
  - name: reading
    entity_key: reader
    vars:
      - entity_var:
          name: loan_count
          from: inputs/loans
          select: count(*)
          merge: sum({{rowset.loan_count}})
          default_value: 0
      - entity_var:
          name: pages_lent
          from: inputs/loans
          select: sum({{loans.pages}})
          is_feature: false
      - entity_var:
          name: pages_per_loan
          select: "{{reader.pages_lent}} / nullif({{reader.loan_count}}, 0)"
      - entity_var:
          name: last_branch
          from: inputs/loans
          select: max_by(branch, lent_at)
      - entity_var:
          name: genres
          from: inputs/loans
          select: array_agg(distinct genre) within group (order by genre)
          merge: array_sort(array_union_agg({{rowset.genres}}))
      - entity_var:
          name: fruitless_searches
          from: inputs/searches
          select: count(*)
          where: hits = 0
          default_value: 0
      - entity_var:
          name: branches_used
          from: models/card_branches
          select: count(distinct branch)
          description: Read from a SQL model that adds to its own previous output.
