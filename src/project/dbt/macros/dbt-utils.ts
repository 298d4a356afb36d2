/** Stand-ins for the most used parts of dbt_utils, for a project that has not installed it. */
export const dbtUtilsMacros = `
{% macro generate_surrogate_key(field_list) -%}
  {% set absent = '' if var('surrogate_key_treat_nulls_as_empty_strings', false) else '_dbt_utils_surrogate_key_null_' -%}
  md5({% for field in field_list -%}
    coalesce(cast({{ field }} as TEXT), '{{ absent }}'){{ " || '-' || " if not loop.last }}
  {%- endfor %})
{%- endmacro %}

{% macro get_filtered_columns_in_relation(from, except=[]) -%}
  {% set names = adapter.get_columns_in_relation(from) | map(attribute='name') -%}
  {% set kept = [] -%}
  {% for name in names if name | lower not in except | map('lower') %}{% do kept.append(name) %}{% endfor -%}
  {{ return(kept) }}
{%- endmacro %}

{% macro star(from, relation_alias=false, except=[], prefix='', suffix='', quote_identifiers=true) -%}
  {% for name in dbt_utils.get_filtered_columns_in_relation(from, except) -%}
    {% set alias = prefix ~ name ~ suffix -%}
    {{ relation_alias ~ '.' if relation_alias }}{{ adapter.quote(name) if quote_identifiers else name }}
    {%- if alias != name %} as {{ adapter.quote(alias) if quote_identifiers else alias }}{% endif %}
    {{- ', ' if not loop.last }}
  {%- else -%}
    *
  {%- endfor %}
{%- endmacro %}

{% macro group_by(n) %}group by {{ range(1, n + 1) | join(', ') }}{% endmacro %}
{% macro safe_divide(numerator, denominator) %}({{ numerator }}) / nullif(({{ denominator }}), 0){% endmacro %}
{% macro safe_add(field_list) -%}
  {% for field in field_list %}coalesce({{ field }}, 0){{ ' + ' if not loop.last }}{% endfor %}
{%- endmacro %}
{% macro safe_subtract(field_list) -%}
  {% for field in field_list %}coalesce({{ field }}, 0){{ ' - ' if not loop.last }}{% endfor %}
{%- endmacro %}
{% macro slugify(string) -%}
  {% set slug = modules.re.sub('[^a-z0-9_]', '', modules.re.sub('[ -]+', '_', (string or '') | lower)) -%}
  {{ '_' if slug[:1].isdigit() }}{{ slug }}
{%- endmacro %}

{% macro date_spine(datepart, start_date, end_date) %}{{ dbt.date_spine(datepart, start_date, end_date) }}{% endmacro %}
{% macro generate_series(upper_bound) -%}
  select cast(generated_number as double) as generated_number from ({{ dbt.generate_series(upper_bound) }}) as _numbers
{%- endmacro %}

{% macro deduplicate(relation, partition_by, order_by) -%}
  {# The package keeps its rows by a natural join, which loses each that holds a NULL. -#}
  select distinct _all.* from {{ relation }} as _all natural join (
    select * from {{ relation }} qualify row_number() over (partition by {{ partition_by }} order by {{ order_by }}) = 1
  ) as _first
{%- endmacro %}

{% macro _without_scheme(field) %}replace(replace(replace({{ field }}, 'android-app://', ''), 'http://', ''), 'https://', ''){% endmacro %}
{% macro get_url_host(field) %}split_part(split_part({{ dbt_utils._without_scheme(field) }}, '/', 1), '?', 1){% endmacro %}
{% macro get_url_parameter(field, url_parameter) -%}
  nullif(split_part(split_part({{ field }}, '{{ url_parameter }}=', 2), '&', 1), '')
{%- endmacro %}
{% macro haversine_distance(lat1, lon1, lat2, lon2, unit='mi') -%}
  2 * 3961 * asin(sqrt(power(sin(radians(({{ lat2 }} - {{ lat1 }}) / 2)), 2)
    + cos(radians({{ lat1 }})) * cos(radians({{ lat2 }})) * power(sin(radians(({{ lon2 }} - {{ lon1 }}) / 2)), 2)
  )) * {{ {'mi': 1, 'km': 1.60934}[unit] }}
{%- endmacro %}
{% macro log_info(message) %}{% endmacro %}

{% macro get_single_value(query, default=none) -%}
  {% set rows = run_query(query) -%}
  {{ return(rows[0][0] if rows else default) }}
{%- endmacro %}
{% macro get_query_results_as_dict(query) -%}
  {% set found = {} -%}
  {% for column in run_query(query).columns %}{% do found.update({column.name: column.values()}) %}{% endfor -%}
  {{ return(found) }}
{%- endmacro %}
{% macro get_column_values(table, column, order_by='count(*) desc', max_records=none, default=none, where=none) -%}
  {% if not execute %}{{ return(default or []) }}{% endif -%}
  {% if default is not none and load_relation(table) is none %}{{ return(default) }}{% endif -%}
  {% set sql -%}
    select {{ column }} as value from {{ table }} where {{ where or 'true' }}
    group by {{ column }} order by {{ order_by }} {{ 'limit ' ~ max_records if max_records is not none }}
  {%- endset -%}
  {{ return(run_query(sql).columns[0].values() | list or default) }}
{%- endmacro %}

{% macro pivot(column, values, alias=true, agg='sum', cmp='=', prefix='', suffix='', then_value=1, else_value=0,
    quote_identifiers=true, distinct=false) -%}
  {% for value in values -%}
    {% set name = prefix ~ value ~ suffix -%}
    {{ agg }}({{ 'distinct ' if distinct }}case when {{ column }} {{ cmp }} '{{ dbt.escape_single_quotes(value) }}'
      then {{ then_value }} else {{ else_value }} end)
    {%- if alias %} as {{ adapter.quote(name) if quote_identifiers else dbt_utils.slugify(name) }}{% endif %}
    {{- ', ' if not loop.last }}
  {%- endfor %}
{%- endmacro %}

{% macro unpivot(relation=none, cast_to='varchar', exclude=none, remove=none, field_name='field_name',
    value_name='value', quote_identifiers=false) -%}
  {% for name in dbt_utils.get_filtered_columns_in_relation(relation, (exclude or []) + (remove or [])) -%}
    select {% for kept in exclude or [] %}{{ adapter.quote(kept) if quote_identifiers else kept }}, {% endfor -%}
      cast('{{ name }}' as TEXT) as {{ field_name }}, cast({{ adapter.quote(name) }} as {{ cast_to }}) as {{ value_name }}
    from {{ relation }}{{ ' union all ' if not loop.last }}
  {%- endfor %}
{%- endmacro %}

{% macro union_relations(relations, column_override=none, include=[], exclude=[],
    source_column_name='_dbt_source_relation', where=none) -%}
  {% set types, held = {}, [] -%}
  {% for relation in relations -%}
    {% set columns = adapter.get_columns_in_relation(relation) -%}
    {% do held.append(columns | map(attribute='name') | list) -%}
    {% for column in columns if column.name | lower not in exclude | map('lower')
        and (not include or column.name | lower in include | map('lower')) -%}
      {% do types.setdefault(column.name, (column_override or {}).get(column.name, column.data_type)) -%}
    {% endfor -%}
  {% endfor -%}
  {% for relation in relations -%}
    {% set names = held[loop.index0] -%}
    (select {% if source_column_name is not none %}cast('{{ relation }}' as TEXT) as {{ source_column_name }}, {% endif -%}
      {% for name, type in types.items() -%}
        cast({{ adapter.quote(name) if name in names else 'null' }} as {{ type }}) as {{ adapter.quote(name) }}
        {{- ', ' if not loop.last }}
      {%- endfor %}
    from {{ relation }}{{ ' where ' ~ where if where }}){{ ' union all ' if not loop.last }}
  {%- endfor %}
{%- endmacro %}

{% test expression_is_true(model, expression, column_name=none) -%}
  select * from {{ model }} where not ({{ column_name or '' }} {{ expression }}
  )
{%- endtest %}
{% test unique_combination_of_columns(model, combination_of_columns, quote_columns=false) -%}
  {% set names = dbt.get_quoted_csv(combination_of_columns) if quote_columns else combination_of_columns | join(', ') -%}
  select {{ names }} from {{ model }} group by {{ names }} having count(*) > 1
{%- endtest %}
{% test accepted_range(model, column_name, min_value=none, max_value=none, inclusive=true) -%}
  select * from {{ model }} where false
  {%- if min_value is not none %} or not {{ column_name }} >{{ '=' if inclusive }} {{ min_value }}{% endif %}
  {%- if max_value is not none %} or not {{ column_name }} <{{ '=' if inclusive }} {{ max_value }}{% endif %}
{%- endtest %}
{% test not_accepted_values(model, column_name, values, quote=true) -%}
  select distinct {{ column_name }} from {{ model }} where {{ column_name }} in (
    {%- for value in values %}{{ dbt.string_literal(value) if quote else value }}{{ ', ' if not loop.last }}{% endfor -%}
  )
{%- endtest %}
{% test not_empty_string(model, column_name, trim_whitespace=true) -%}
  select * from {{ model }} where {{ 'trim' if trim_whitespace }}({{ column_name }}) = ''
{%- endtest %}
{% macro _groups_where(model, columns, condition) -%}
  select {{ (columns + ['count(*) as n_records']) | join(', ') }} from {{ model }}
  {{ 'group by ' ~ columns | join(', ') if columns }} having {{ condition }}
{%- endmacro %}
{% test at_least_one(model, column_name, group_by_columns=[]) -%}
  {{ dbt_utils._groups_where(model, group_by_columns, 'count(' ~ column_name ~ ') = 0') }}
{%- endtest %}
{% test not_constant(model, column_name, group_by_columns=[]) -%}
  {{ dbt_utils._groups_where(model, group_by_columns, 'count(distinct ' ~ column_name ~ ') = 1') }}
{%- endtest %}
{% test not_null_proportion(model, column_name, at_least, at_most=1, group_by_columns=[]) -%}
  {% set share = 'count(' ~ column_name ~ ') / nullif(count(*), 0)' -%}
  {{ dbt_utils._groups_where(model, group_by_columns, share ~ ' not between ' ~ at_least ~ ' and ' ~ at_most) }}
{%- endtest %}
{% test recency(model, field, datepart, interval, ignore_time_component=false, group_by_columns=[]) -%}
  {% set type = 'date' if ignore_time_component else 'timestamp' -%}
  {% set oldest = dbt.cast(dbt.dateadd(datepart, -interval, dbt.current_timestamp()), type) -%}
  {{ dbt_utils._groups_where(model, group_by_columns, 'max(' ~ dbt.cast(field, type) ~ ') < ' ~ oldest) }}
{%- endtest %}
{% test equal_rowcount(model, compare_model, group_by_columns=[]) -%}
  {{ config(fail_calc='coalesce(sum(abs(surplus)), 0)') -}}
  {% set keys = (group_by_columns + ['']) | join(', ') -%}
  select {{ keys }}sum(side) as surplus
  from (select {{ keys }}1 as side from {{ model }} union all select {{ keys }}-1 from {{ compare_model }}) as _both
  {{ 'group by ' ~ group_by_columns | join(', ') if group_by_columns }} having sum(side) <> 0
{%- endtest %}
{% test equality(model, compare_model, compare_columns=none, exclude_columns=[]) -%}
  {% set names = compare_columns | join(', ') if compare_columns else dbt_utils.star(model, except=exclude_columns) -%}
  (select {{ names }} from {{ model }} except select {{ names }} from {{ compare_model }})
  union all (select {{ names }} from {{ compare_model }} except select {{ names }} from {{ model }})
{%- endtest %}
{% test relationships_where(model, column_name, to, field, from_condition='true', to_condition='true') -%}
  select id from (select {{ column_name }} as id from {{ model }} where {{ from_condition }}) as child
  where id is not null and not exists (
    select 1 from (select {{ field }} as known from {{ to }} where {{ to_condition }}) as parent where known = id
  )
{%- endtest %}
`;
