/** The macros of dbt itself that projects call. Each gives the values and types that dbt-duckdb's does. */
export const dbtMacros = `
{% macro generate_schema_name(custom_schema_name=none, node=none) -%}
  {{ target.schema }}{{ '' if custom_schema_name is none else '_' ~ custom_schema_name | trim }}
{%- endmacro %}
{% macro generate_schema_name_for_env(custom_schema_name, node) -%}
  {{ custom_schema_name | trim if target.name == 'prod' and custom_schema_name is not none else target.schema }}
{%- endmacro %}
{% macro generate_alias_name(custom_alias_name=none, node=none) -%}
  {{ custom_alias_name | trim if custom_alias_name else node.name ~ ('_v' ~ node.version | replace('.', '_') if node.version) }}
{%- endmacro %}
{% macro generate_database_name(custom_database_name=none, node=none) -%}
  {{ custom_database_name or target.database }}
{%- endmacro %}

{% macro set_sql_header(config) %}{{ config.set('sql_header', caller()) }}{% endmacro %}
{% macro before_begin(sql) %}{{ return({'sql': sql, 'transaction': false}) }}{% endmacro %}
{% macro after_commit(sql) %}{{ return({'sql': sql, 'transaction': false}) }}{% endmacro %}
{% macro in_transaction(sql) %}{{ return({'sql': sql, 'transaction': true}) }}{% endmacro %}
{% macro should_store_failures() -%}
  {{ return(flags.STORE_FAILURES if config.get('store_failures') is none else config.get('store_failures')) }}
{%- endmacro %}
{% macro get_columns_in_relation(relation) %}{{ return(adapter.get_columns_in_relation(relation)) }}{% endmacro %}
{% macro get_column_schema_from_query(sql) %}{{ return(adapter.get_column_schema_from_query(sql)) }}{% endmacro %}
{% macro get_columns_in_query(select_sql) -%}
  {{ return(run_query('select * from (' ~ select_sql ~ '\\n) as _shape limit 0').column_names | list if execute else []) }}
{%- endmacro %}
{% macro get_quoted_csv(column_names) -%}
  {% for name in column_names %}{{ adapter.quote(name) }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}
{% macro create_schema(relation) %}{% do adapter.create_schema(relation) %}{% endmacro %}
{% macro drop_relation(relation) %}{% do adapter.drop_relation(relation) %}{% endmacro %}
{% macro drop_relation_if_exists(relation) %}{% do adapter.drop_relation(relation) %}{% endmacro %}
{% macro truncate_relation(relation) %}{% do adapter.truncate_relation(relation) %}{% endmacro %}
{% macro rename_relation(from_relation, to_relation) %}{% do adapter.rename_relation(from_relation, to_relation) %}{% endmacro %}
{% macro get_or_create_relation(database, schema, identifier, type) -%}
  {% set found = adapter.get_relation(database, schema, identifier) -%}
  {{ return((found is not none, found or api.Relation.create(database, schema, identifier, type))) }}
{%- endmacro %}
{% macro make_temp_relation(base_relation, suffix='__dbt_tmp') -%}
  {{ return(api.Relation.create(identifier=base_relation.identifier ~ suffix ~ py_current_timestring(), type=base_relation.type)) }}
{%- endmacro %}
{% macro drop_schema(relation) %}{% do adapter.drop_schema(relation) %}{% endmacro %}
{% macro drop_schema_named(schema_name) %}{% do adapter.drop_schema(api.Relation.create(schema=schema_name)) %}{% endmacro %}
{% macro location_exists(location) %}{{ return(adapter.location_exists(location)) }}{% endmacro %}
{% macro information_schema_name(database) %}INFORMATION_SCHEMA{% endmacro %}
{% macro list_schemas(database) -%}
  {% set name = adapter.escape_sql_string(database | trim('"') | lower) if database -%}
  {{ return(run_query("select schema_name from information_schema.schemata" ~ (" where lower(catalog_name) = '" ~ name ~ "'" if name))) }}
{%- endmacro %}
{% macro check_schema_exists(information_schema, schema) -%}
  {{ return(run_query('select ' ~ adapter.check_schema_exists(information_schema.database, schema) | int)) }}
{%- endmacro %}
{% macro list_relations_without_caching(schema_relation) -%}
  {% set sql -%}
    select table_catalog as database, table_name as name, table_schema as schema, if(table_type = 'VIEW', 'view', 'table') as type
    from information_schema.tables
    where lower(table_schema) = '{{ adapter.escape_sql_string(schema_relation.schema | lower) }}'
    {%- if schema_relation.database %} and lower(table_catalog) = '{{ adapter.escape_sql_string(schema_relation.database | lower) }}'{% endif %}
  {%- endset -%}
  {{ return(run_query(sql)) }}
{%- endmacro %}
{% macro sql_convert_columns_in_relation(table) -%}
  {% set columns = [] %}{% for row in table %}{% do columns.append(api.Column(*row)) %}{% endfor %}{{ return(columns) }}
{%- endmacro %}
{% macro validate_sql(sql) -%}
  {% call statement('validate_sql') %}explain {{ sql }}{% endcall %}{{ return(load_result('validate_sql')) }}
{%- endmacro %}
{% macro external_location(relation, config) -%}
  {% set options = config.get('options', {}) -%}
  {{ adapter.external_root() }}/{{ relation.identifier }}
  {{- '.' ~ config.get('format', options.get('format', 'parquet')) if 'partition_by' not in options }}
{%- endmacro %}
{% macro render_write_options(config) -%}
  {% set options = dict(config.get('options', {})) -%}
  {% for key in ['format', 'delimiter'] if config.get(key) %}{% do options.update({key: config.get(key)}) %}{% endfor -%}
  {% for key, value in options.items() %}{% do options.update({key: render(value)}) %}{% endfor -%}
  {{ return(options) }}
{%- endmacro %}
{% macro write_to_file(relation, location, options) -%}
  {% do run_query('copy ' ~ relation ~ " to '" ~ adapter.escape_sql_string(location) ~ "' (" ~ options ~ ')') %}
{%- endmacro %}
{% macro get_table_columns_and_constraints() -%}
  ({{ (adapter.render_raw_columns_constraints(model.columns) + adapter.render_raw_model_constraints(model.constraints)) | join(', ') }})
{%- endmacro %}
{% macro get_column_names() -%}
  {% for each in model.columns.values() %}{{ ', ' if not loop.first }}{{ adapter.quote(each.name) if each.quote else each.name }}{% endfor %}
{%- endmacro %}
{% macro get_select_subquery(sql) %}select {{ dbt.get_column_names() }} from ({{ sql }}
  ) as model_subq{% endmacro %}
{% macro get_empty_schema_sql(columns) -%}
  select {% for each in columns.values() -%}
    {{ ', ' if not loop.first }}cast(null as {{ each.data_type }}) as {{ adapter.quote(each.name) if each.quote else each.name }}
  {%- endfor %}
{%- endmacro %}
{% macro get_true_sql() %}TRUE{% endmacro %}
{% macro get_binding_char() %}?{% endmacro %}
{% macro get_limit_subquery_sql(sql, limit) %}{{ sql }}{{ '\\nlimit ' ~ limit if limit is not none }}{% endmacro %}
{% macro get_limit_sql(sql, limit) %}{{ dbt.get_limit_subquery_sql(sql, limit) }}{% endmacro %}
{% macro snapshot_hash_arguments(args) -%}
  md5({% for each in args %}{{ " || '|' || " if not loop.first }}coalesce(cast({{ each }} as varchar), ''){% endfor %})
{%- endmacro %}
{% macro snapshot_string_as_time(timestamp) %}'{{ timestamp }}'::timestamp{% endmacro %}
{% macro convert_datetime(date_str, date_fmt) -%}
  {{ return(modules.datetime.datetime.strptime(date_str | string, date_fmt)) }}
{%- endmacro %}
{% macro dates_in_range(start_date_str, end_date_str=none, in_fmt='%Y%m%d', out_fmt='%Y%m%d') -%}
  {% set start = dbt.convert_datetime(start_date_str, in_fmt) -%}
  {% set count = (dbt.convert_datetime(end_date_str or start_date_str, in_fmt) - start).days + 1 -%}
  {% if count < 1 %}{{ exceptions.raise_compiler_error('The range of dates ends before it starts.') }}{% endif -%}
  {% set days = [] -%}
  {% for later in range(count) -%}
    {% set day = start + modules.datetime.timedelta(later) %}{% do days.append(day.strftime(out_fmt) if out_fmt else day) -%}
  {% endfor -%}
  {{ return(days) }}
{%- endmacro %}
{% macro partition_range(raw_partition_date, date_fmt='%Y%m%d') -%}
  {% set ends = (raw_partition_date | string).split(',') -%}
  {% if ends | length > 2 %}{{ exceptions.raise_compiler_error('A range is one date, or two with a comma between.') }}{% endif -%}
  {{ return(dbt.dates_in_range(ends[0], ends[-1], date_fmt)) }}
{%- endmacro %}

{% macro type_string() %}TEXT{% endmacro %}
{% macro type_timestamp() %}timestamp{% endmacro %}
{% macro type_float() %}{{ 'DOUBLE' if adapter.behavior.duckdb_float_as_double else 'float' }}{% endmacro %}
{% macro type_numeric() %}numeric(28,6){% endmacro %}
{% macro type_bigint() %}bigint{% endmacro %}
{% macro type_int() %}integer{% endmacro %}
{% macro type_boolean() %}boolean{% endmacro %}

{% macro cast(field, type) %}cast({{ field }} as {{ type }}){% endmacro %}
{% macro safe_cast(field, type) %}try_cast({{ field }} as {{ type }}){% endmacro %}
{% macro cast_bool_to_text(field) %}cast({{ field }} as TEXT){% endmacro %}
{% macro equals(expr1, expr2) -%}
  {% if adapter.behavior.enable_truthy_nulls_equals_macro -%}
    (({{ expr1 }}) is not distinct from ({{ expr2 }}))
  {%- else -%}
    ({{ expr1 }} = {{ expr2 }})
  {%- endif %}
{%- endmacro %}
{% macro except() %}except{% endmacro %}
{% macro intersect() %}intersect{% endmacro %}

{% macro concat(fields) %}{{ fields | join(' || ') }}{% endmacro %}
{% macro hash(field) %}md5(cast({{ field }} as TEXT)){% endmacro %}
{% macro length(expression) %}length({{ expression }}){% endmacro %}
{% macro position(substring_text, string_text) %}position({{ substring_text }} in {{ string_text }}){% endmacro %}
{% macro replace(field, old_chars, new_chars) %}replace({{ field }}, {{ old_chars }}, {{ new_chars }}){% endmacro %}
{% macro right(string_text, length_expression) %}right({{ string_text }}, {{ length_expression }}){% endmacro %}
{% macro split_part(string_text, delimiter_text, part_number) -%}
  string_split({{ string_text }}, {{ delimiter_text }})[{{ part_number }}]
{%- endmacro %}
{% macro string_literal(value) %}'{{ value }}'{% endmacro %}
{% macro escape_single_quotes(expression) %}{{ adapter.escape_sql_string(expression) }}{% endmacro %}

{% macro any_value(expression) %}arbitrary({{ expression }}){% endmacro %}
{% macro bool_or(expression) %}bool_or({{ expression }}){% endmacro %}
{% macro listagg(measure, delimiter_text="','", order_by_clause=none, limit_num=none) -%}
  {% if limit_num -%}
    list_aggr((array_agg({{ measure }} {{ order_by_clause or '' }}))[1:{{ limit_num }}], 'string_agg', {{ delimiter_text }})
  {%- else -%}
    string_agg({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }})
  {%- endif %}
{%- endmacro %}
{% macro array_append(array, new_element) %}array_append({{ array }}, {{ new_element }}){% endmacro %}
{% macro array_concat(array_1, array_2) %}array_cat({{ array_1 }}, {{ array_2 }}){% endmacro %}
{% macro array_construct(inputs=[], data_type='integer') -%}
  [{{ inputs | join(', ') }}]{{ '::' ~ data_type ~ '[]' if not inputs }}
{%- endmacro %}

{% macro current_timestamp() %}now(){% endmacro %}
{% macro current_timestamp_backcompat() %}current_timestamp::timestamp{% endmacro %}
{% macro current_timestamp_in_utc_backcompat() %}(now() at time zone 'utc')::timestamp{% endmacro %}
{% macro snapshot_get_time() %}now()::timestamp{% endmacro %}
{% macro date(year, month, day) %}make_date({{ year }}, {{ month }}, {{ day }}){% endmacro %}
{% macro date_trunc(datepart, date) %}date_trunc('{{ datepart }}', {{ date }}){% endmacro %}
{% macro dateadd(datepart, interval, from_date_or_timestamp) -%}
  {% set step = {'quarter': '3 month', 'week': '7 day'}.get(datepart | lower, '1 ' ~ datepart | lower) -%}
  ({{ from_date_or_timestamp }} + cast({{ interval }} as bigint) * interval {{ step }})
{%- endmacro %}
{% macro datediff(first_date, second_date, datepart) -%}
  {% if datepart == 'week' -%}
    {# Counts Sundays. The weeks of date_trunc start on Monday. Backward between like weekdays, dbt counts one more. -#}
    (date_diff('day', date_trunc('week', ({{ first_date }})::timestamp + interval 1 day),
      date_trunc('week', ({{ second_date }})::timestamp + interval 1 day)) // 7
      - (({{ first_date }}) > ({{ second_date }})
        and dayofweek(({{ first_date }})::timestamp) = dayofweek(({{ second_date }})::timestamp))::integer)
  {%- else -%}
    date_diff('{{ datepart }}', {{ first_date }}::timestamp, {{ second_date }}::timestamp)
  {%- endif %}
{%- endmacro %}
{% macro last_day(date, datepart) %}{{ dbt.default_last_day(date, datepart) }}{% endmacro %}
{% macro default_last_day(date, datepart) -%}
  cast({{ dbt.dateadd(datepart, 1, dbt.date_trunc(datepart, date)) }} - interval 1 day as date)
{%- endmacro %}
{% macro get_powers_of_two(upper_bound) -%}
  {% for power in range(1, 100) if upper_bound <= 2 ** power %}{{ return(power) }}{% endfor %}
{%- endmacro %}
{% macro generate_series(upper_bound) -%}
  select generated_number from generate_series(1, {{ upper_bound }}) as _series(generated_number)
{%- endmacro %}
{% macro get_intervals_between(start_date, end_date, datepart) -%}
  {{ return(run_query('select ' ~ dbt.datediff(start_date, end_date, datepart))[0][0] if execute else 1) }}
{%- endmacro %}
{% macro date_spine(datepart, start_date, end_date) -%}
  select * from (
    select {{ dbt.dateadd(datepart, 'generated_number - 1', start_date) }} as date_{{ datepart }}
    from ({{ dbt.generate_series(dbt.get_intervals_between(start_date, end_date, datepart)) }}) as _steps
  ) as _spine
  where date_{{ datepart }} <= {{ end_date }}
{%- endmacro %}

{% macro get_where_subquery(relation) -%}
  {% set condition = config.get('where') -%}
  {{ return('(select * from ' ~ relation ~ ' where ' ~ condition ~ ') dbt_subquery' if condition else relation) }}
{%- endmacro %}
{% test not_null(model, column_name) %}select * from {{ model }} where {{ column_name }} is null{% endtest %}
{% test unique(model, column_name) -%}
  select {{ column_name }} as unique_field, count(*) as n_records from {{ model }}
  where {{ column_name }} is not null group by 1 having count(*) > 1
{%- endtest %}
{% test accepted_values(model, column_name, values, quote=true) -%}
  select {{ column_name }} as value_field, count(*) as n_records from {{ model }}
  where ({{ column_name }}) not in (
    {%- for value in values %}{{ dbt.string_literal(value) if quote else value }}{{ ', ' if not loop.last }}{% endfor -%}
  ) group by 1
{%- endtest %}
{% test relationships(model, column_name, to, field) -%}
  select from_field from (select {{ column_name }} as from_field from {{ model }}) as child
  where from_field is not null
    and not exists (select 1 from (select {{ field }} as to_field from {{ to }}) as parent where to_field = from_field)
{%- endtest %}
`;
