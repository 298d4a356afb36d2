/** One small shop as a native project and as a dbt project. Neither has a warehouse. */

export const native = {
  "ingot.yml":
    "name: shop\ndefault_materialization: table\ntargets:\n  dev: {type: duckdb, database: shop.duckdb, schema: main}\n",
  "models/sources/orders.yml": `name: raw.orders
columns:
  - {name: id, type: INTEGER}
  - {name: customer_id, type: INTEGER}
  - {name: amount, type: "DECIMAL(10,2)", description: Before <b>tax</b>}
  - {name: day, type: DATE}
`,
  "models/sources/customers.yml": `name: raw.customers
columns:
  - {name: customer_id, type: INTEGER}
  - {name: größe, type: INTEGER}
  - {name: first name, type: VARCHAR}
  - {name: home, type: "STRUCT(city VARCHAR, zip INTEGER)"}
`,
  "functions/money.sql": "-- With tax.\nsmelt.define gross(net: Expr<Numeric>, rate = 1.25) AS (net * rate)\n",
  "models/sales.sql": `WITH paid AS (
  SELECT * FROM sources.orders WHERE amount > 0
)
SELECT p.id, customer_id, '😀é' AS mark, c.größe, functions.gross(p.amount) AS total, p.day
FROM paid AS p
JOIN sources.customers AS c USING (customer_id)
`,
  "models/revenue.sql": "SELECT customer_id, sum(total) AS revenue\nFROM sales\nGROUP BY customer_id\n",
  "models/everything.sql": "---\nmaterialization: view\n---\nSELECT * FROM ingot.sales\n",
  "models/ranks.sql": "SELECT id, rank() OVER (ORDER BY total) AS place FROM everything\n",
  "tests/sums.sql":
    "smelt.test sums AS (FROM revenue)\nPASSING sales AS ({customer_id: 1, total: 2}) EXPECT ({revenue: 2})\n",
  "checks/positive.sql": "smelt.check positive AS (SELECT * FROM sales WHERE total < 0)\n",
};

export const dbt = {
  "dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}\n",
  "profiles.yml": "shop:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: shop.duckdb}\n",
  "models/sources.yml": `sources:
  - name: raw
    tables:
      - name: orders
        columns:
          - {name: id, data_type: integer}
          - {name: customer_id, data_type: integer}
          - {name: cents, data_type: bigint}
`,
  "macros/money.sql": "{% macro dollars(column, scale=100) %}({{ column }} / {{ scale }}){% endmacro %}\n",
  "models/paid.sql":
    "{{ config(materialized='ephemeral') }}\nselect * from {{ source('raw', 'orders') }} where cents > 0\n",
  "models/sales.sql": `{# 😀 ref('paid') #}
with final as (
  select '😀' as mark, {{ dollars('cents') }} as total, id, p.customer_id
  from {{ ref('paid') }} as p
)
select * from final
`,
  "models/revenue.sql": "select customer_id, sum(total) as revenue from {{ ref('sales') }} group by 1\n",
  "models/latest.sql": `{{ config(materialized='incremental') }}
select id, total from {{ ref('sales') }}
{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
`,
  "tests/positive.sql": "select * from {{ ref('sales') }} where total < 0\n",
};
