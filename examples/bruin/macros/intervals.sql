{% macro in_interval(day) -%}
  {{ day }} BETWEEN DATE '{{ start_date }}' AND DATE '{{ end_date }}'
{%- endmacro %}
