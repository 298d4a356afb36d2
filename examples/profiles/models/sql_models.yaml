models:
  - name: card_branches
    model_type: sql_template
    model_spec:
      materialization: { output_type: table }
      ids:
        - { select: card_id, type: card_id, entity: reader }
      single_sql: |
        {% set previous = this.DeRef(pre_existing=true, dependency="optional", checkpoint_name="baseline") %}
        {% set new_loans = this.DeRef("inputs/loans/incr_delta_tbl", prereqs=[previous]) %}
        {% set all_loans = this.DeRef("inputs/loans", prereqs=[new_loans.Except()]) %}
        SELECT card_id, branch, sum(loans) AS loans
        FROM (
          {% if previous.IsEnabled() %}
            SELECT card_id, branch, loans FROM {{ previous }}
            UNION ALL
            SELECT card_id, branch, 1 FROM {{ new_loans }}
          {% else %}
            SELECT card_id, branch, 1 AS loans FROM {{ all_loans }}
          {% endif %}
        )
        GROUP BY card_id, branch
