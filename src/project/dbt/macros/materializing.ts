/**
 * The macros that materializations call, and dbt's own three as a project can call or alter them. A model that needs
 * none of this is written by ingot's strategies.
 */
const relations = `
{% macro make_intermediate_relation(base_relation, suffix='__dbt_tmp') -%}
  {{ return(base_relation.incorporate(path={'identifier': base_relation.identifier ~ suffix})) }}
{%- endmacro %}
{% macro make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') -%}
  {{ return(base_relation.incorporate(path={'identifier': base_relation.identifier ~ suffix}, type=backup_relation_type)) }}
{%- endmacro %}
{% macro create_table_as(temporary, relation, compiled_code, language='sql', partitioned_by=none, sorted_by=none, table_options=none) -%}
  {{ config.get('sql_header') or '' }}
  create {{ 'temporary' if temporary }} table {{ relation.include(database=not temporary, schema=not temporary) }} as (
{{ compiled_code }}
  );
{%- endmacro %}
{% macro create_view_as(relation, sql) -%}
  {{ config.get('sql_header') or '' }}
  create view {{ relation }} as (
{{ sql }}
  );
{%- endmacro %}
{% macro get_create_table_as_sql(temporary, relation, sql) %}{{ create_table_as(temporary, relation, sql, 'sql') }}{% endmacro %}
{% macro get_create_view_as_sql(relation, sql) %}{{ create_view_as(relation, sql) }}{% endmacro %}
{% macro get_create_sql(relation, sql) -%}
  {{ get_create_view_as_sql(relation, sql) if relation.is_view else get_create_table_as_sql(false, relation, sql) }}
{%- endmacro %}
{% macro drop_table(relation) %}drop table if exists {{ relation }} cascade{% endmacro %}
{% macro drop_view(relation) %}drop view if exists {{ relation }} cascade{% endmacro %}
{% macro get_drop_sql(relation) %}{{ drop_view(relation) if relation.is_view else drop_table(relation) }}{% endmacro %}
{% macro handle_existing_table(full_refresh, old_relation) %}{% do adapter.drop_relation(old_relation) %}{% endmacro %}
{% macro get_empty_subquery_sql(select_sql, select_sql_header=none) -%}
  {% if select_sql_header %}{% do run_query(select_sql_header) %}{% endif -%}
  select * from (
{{ select_sql }}
  ) as _empty limit 0
{%- endmacro %}
{# A contract is checked on the finished table, before it is committed. #}
{% macro get_assert_columns_equivalent(sql) %}{% endmacro %}
`;

const surroundings = `
{% macro run_hooks(hooks, inside_transaction=true) -%}
  {% for hook in hooks if hook.get('transaction', true) == inside_transaction -%}
    {% set text = render(hook.get('sql')) | trim -%}
    {% if text %}{% do run_query(text) %}{% endif -%}
    {% if text and not inside_transaction %}{% do adapter.commit() %}{% endif -%}
  {% endfor -%}
{% endmacro %}
{% macro make_hook_config(sql, inside_transaction) %}{{ tojson({'sql': sql, 'transaction': inside_transaction}) }}{% endmacro %}

{% macro copy_grants() %}{{ return(true) }}{% endmacro %}
{% macro should_revoke(existing_relation, full_refresh_mode=true) -%}
  {{ return(existing_relation is not none and (copy_grants() or not full_refresh_mode)) }}
{%- endmacro %}
{% macro apply_grants(relation, grant_config, should_revoke=true) -%}
  {% if grant_config %}{% do exceptions.warn('DuckDB has no grants, so none are applied.') %}{% endif -%}
{% endmacro %}

{% macro alter_relation_comment(relation, relation_comment) -%}
  comment on {{ (load_relation(relation) or relation).type }} {{ relation }} is '{{ dbt.escape_single_quotes(relation_comment) }}';
{%- endmacro %}
{% macro alter_column_comment(relation, column_dict) -%}
  {% set held = adapter.get_columns_in_relation(relation) | map(attribute='name') | map('lower') | list -%}
  {% for name, column in column_dict.items() if name | lower in held and column.get('description') %}
    comment on column {{ relation }}.{{ adapter.quote(name) }} is '{{ dbt.escape_single_quotes(column.description) }}';
  {%- endfor %}
{%- endmacro %}
{% macro persist_docs(relation, model, for_relation=true, for_columns=true) -%}
  {% set wanted = config.get('persist_docs') or {} -%}
  {% if for_relation and wanted.get('relation') and model.description -%}
    {% do run_query(alter_relation_comment(relation, model.description)) -%}
  {% endif -%}
  {% if for_columns and wanted.get('columns') and model.columns -%}
    {% do run_query(alter_column_comment(relation, model.columns)) -%}
  {% endif -%}
{% endmacro %}

{% macro get_create_index_sql(relation, index_dict) -%}
  create {{ 'unique' if index_dict.get('unique') }} index "{{ local_md5(relation ~ index_dict ~ invocation_id) }}"
  on {{ relation }} ({{ index_dict['columns'] | join(', ') }});
{%- endmacro %}
{% macro create_indexes(relation) -%}
  {% for index in config.get('indexes') or [] %}{% do run_query(get_create_index_sql(relation, index)) %}{% endfor -%}
{% endmacro %}
{% macro drop_indexes_on_relation(relation) -%}
  {% set place = [relation.database, relation.schema, relation.identifier] | join('.') -%}
  {% for row in run_query("select index_name from duckdb_indexes() where concat_ws('.', database_name, schema_name, table_name) = '" ~ dbt.escape_single_quotes(place) ~ "'") -%}
    {% do run_query('drop index ' ~ relation.incorporate(path={'identifier': row[0]})) -%}
  {% endfor -%}
{% endmacro %}
`;

const schemaChanges = `
{% macro incremental_validate_on_schema_change(on_schema_change, default='ignore') -%}
  {{ return(on_schema_change if on_schema_change in ['ignore', 'fail', 'append_new_columns', 'sync_all_columns'] else default) }}
{%- endmacro %}
{% macro diff_columns(source_columns, target_columns) -%}
  {{ return(source_columns | rejectattr('name', 'in', target_columns | map(attribute='name') | list) | list) }}
{%- endmacro %}
{% macro diff_column_data_types(source_columns, target_columns) -%}
  {% set retyped = [] -%}
  {% for new in source_columns %}{% for old in target_columns if old.name == new.name and old.dtype != new.dtype -%}
    {% do retyped.append({'column_name': new.name, 'new_type': new.dtype}) -%}
  {% endfor %}{% endfor -%}
  {{ return(retyped) }}
{%- endmacro %}
{% macro check_for_schema_changes(source_relation, target_relation) -%}
  {% set new, old = adapter.get_columns_in_relation(source_relation), adapter.get_columns_in_relation(target_relation) -%}
  {% set added, removed, retyped = diff_columns(new, old), diff_columns(old, new), diff_column_data_types(new, old) -%}
  {{ return({
    'schema_changed': (added + removed + retyped) | length > 0, 'source_columns': new, 'target_columns': old,
    'source_not_in_target': added, 'target_not_in_source': removed, 'new_target_types': retyped
  }) }}
{%- endmacro %}
{% macro alter_column_type(relation, column_name, new_column_type) -%}
  {% do run_query('alter table ' ~ relation ~ ' alter ' ~ adapter.quote(column_name) ~ ' type ' ~ new_column_type) -%}
{% endmacro %}
{% macro alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) -%}
  {% for column in add_columns or [] -%}
    {% do run_query('alter table ' ~ relation ~ ' add column ' ~ adapter.quote(column.name) ~ ' ' ~ column.data_type) -%}
  {% endfor -%}
  {% for column in remove_columns or [] -%}
    {% do run_query('alter table ' ~ relation ~ ' drop column ' ~ adapter.quote(column.name)) -%}
  {% endfor -%}
{% endmacro %}
{% macro sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) -%}
  {% set changes, syncs = schema_changes_dict, on_schema_change == 'sync_all_columns' -%}
  {% do alter_relation_add_remove_columns(target_relation, changes.source_not_in_target, changes.target_not_in_source if syncs else none) -%}
  {% for change in changes.new_target_types if syncs -%}
    {% do alter_column_type(target_relation, change.column_name, change.new_type) -%}
  {% endfor -%}
{% endmacro %}
{% macro process_schema_changes(on_schema_change, source_relation, target_relation) -%}
  {% if on_schema_change == 'ignore' %}{{ return({}) }}{% endif -%}
  {% set changes = check_for_schema_changes(source_relation, target_relation) -%}
  {% if changes.schema_changed and on_schema_change == 'fail' -%}
    {% set names = (changes.source_not_in_target + changes.target_not_in_source) | map(attribute='name') | list
      + changes.new_target_types | map(attribute='column_name') | list -%}
    {% do exceptions.raise_compiler_error('The query and the table ' ~ target_relation ~ ' differ in ' ~ names | join(', ')
      ~ '. Rebuild the table with --full-refresh, or change on_schema_change.') -%}
  {% elif changes.schema_changed -%}
    {% do sync_column_schemas(on_schema_change, target_relation, changes) -%}
  {% endif -%}
  {{ return(changes.source_columns) }}
{%- endmacro %}
`;

const strategies = `
{% macro _ingot_list(given) %}{{ return([given] if given and given is string else given or []) }}{% endmacro %}
{% macro _ingot_all(conditions) -%}
  {% for condition in _ingot_list(conditions) %} and ({{ condition }}
  ){% endfor -%}
{% endmacro %}

{% macro get_insert_into_sql(target_relation, temp_relation, dest_columns) -%}
  {% set names = get_quoted_csv(dest_columns | map(attribute='name')) -%}
  insert into {{ target_relation }} ({{ names }}) (select {{ names }} from {{ temp_relation }})
{%- endmacro %}
{% macro get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) -%}
  {% if unique_key and unique_key is string -%}
    delete from {{ target }} where ({{ unique_key }}) in (select ({{ unique_key }}) from {{ source }})
    {{- _ingot_all(incremental_predicates) }};
  {% elif unique_key -%}
    delete from {{ target }} as DBT_INCREMENTAL_TARGET where exists (
      from {{ source }} as DBT_INTERNAL_SOURCE where true
      {%- for key in unique_key %} and DBT_INTERNAL_SOURCE.{{ key }} = DBT_INCREMENTAL_TARGET.{{ key }}{% endfor -%}
    ){{ _ingot_all(incremental_predicates) }};
  {% endif -%}
  {{ get_insert_into_sql(target, source, dest_columns) }}
{%- endmacro %}
{% macro get_insert_overwrite_merge_sql(target, source, dest_columns, predicates, include_sql_header=false) -%}
  delete from {{ target }} as DBT_INTERNAL_DEST where true{{ _ingot_all(predicates) }};
  {{ get_insert_into_sql(target, source, dest_columns) }}
{%- endmacro %}

{% macro get_merge_update_columns(merge_update_columns, merge_exclude_columns, dest_columns) -%}
  {% if merge_update_columns and merge_exclude_columns -%}
    {% do exceptions.raise_compiler_error('A merge takes the columns to update or those to leave out, and not both.') -%}
  {% endif -%}
  {% set kept, left_out = [], (merge_exclude_columns or []) | map('lower') | list -%}
  {% for column in dest_columns if column.name | lower not in left_out %}{% do kept.append(column.quoted) %}{% endfor -%}
  {{ return(merge_update_columns or kept) }}
{%- endmacro %}
{% macro _ingot_assignments(columns, expressions) -%}
  {% set items = [] -%}
  {% for column in columns if column | replace('"', '') not in expressions -%}
    {% do items.append(column ~ ' = DBT_INTERNAL_SOURCE.' ~ column) -%}
  {% endfor -%}
  {% for column, value in expressions.items() %}{% do items.append(column ~ ' = ' ~ value) %}{% endfor -%}
  update set {{ items | join(', ') }}
{%- endmacro %}
{# "shared" are the columns that both the table and the new rows have. #}
{% macro _ingot_merge_action(clause, dest_columns, shared) -%}
  {% set action, mode = clause.get('action'), clause.get('mode') -%}
  {% set names, update, insert = shared | map(attribute='quoted') | list, clause.get('update', {}), clause.get('insert', {}) -%}
  {% if action in ['delete', 'do_nothing'] %}{{ action | replace('_', ' ') }}
  {% elif action == 'error' %}error {{ dbt.string_literal(dbt.escape_single_quotes(clause.error_message)) if clause.get('error_message') }}
  {% elif action == 'update' and 'set_expressions' in clause %}{{ _ingot_assignments([], clause.set_expressions) }}
  {% elif action in ['update', 'insert'] and mode == 'by_position' %}{{ action }} by position
  {% elif action in ['update', 'insert'] and mode == 'star' %}{{ 'update set' if action == 'update' else action }} *
  {% elif action == 'update' and mode == 'by_name' %}{{ _ingot_assignments(names, {}) }}
  {% elif action == 'update' and mode == 'explicit' -%}
    {{ _ingot_assignments(get_merge_update_columns(update.get('include'), update.get('exclude'), dest_columns), update.get('set_expressions', {})) }}
  {% elif action == 'insert' and mode == 'by_name' -%}
    insert ({{ names | join(', ') }}) values (DBT_INTERNAL_SOURCE.{{ names | join(', DBT_INTERNAL_SOURCE.') }})
  {% elif action == 'insert' and mode == 'explicit' -%}
    insert ({{ insert.get('columns', []) | join(', ') }}) values ({{ insert.get('values', []) | join(', ') }})
  {% else -%}
    {% do exceptions.raise_compiler_error('The merge clause ' ~ clause ~ ' needs an action of update, insert, delete, do_nothing or error.'
      ~ ' An update or an insert needs a mode of by_name, by_position, star or explicit.') -%}
  {% endif -%}
{% endmacro %}
{% macro get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) -%}
  {% set given = adapter.get_columns_in_relation(source) | map(attribute='name') | map('lower') | list -%}
  {% set shared = [] -%}
  {% for column in dest_columns if column.name | lower in given %}{% do shared.append(column) %}{% endfor -%}
  {% set keys = _ingot_list(config.get('merge_on_using_columns') or unique_key) -%}
  {% set clauses = config.get('merge_clauses') or {} -%}
  {% set update = {
    'include': config.get('merge_update_columns'), 'exclude': config.get('merge_exclude_columns'),
    'set_expressions': config.get('merge_update_set_expressions') or {}
  } -%}
  {% set usual = {
    'when_matched': {
      'action': 'update', 'mode': 'explicit' if update.values() | select | list else 'by_name', 'update': update,
      'condition': config.get('merge_update_condition')
    },
    'when_not_matched': {'action': 'insert', 'mode': 'by_name', 'condition': config.get('merge_insert_condition')}
  } -%}
  {{ config.get('sql_header') or '' }}
  merge into {{ target }} as DBT_INTERNAL_DEST using {{ source }} as DBT_INTERNAL_SOURCE
  on {{ keys | length > 0 }}{% for key in keys %} and DBT_INTERNAL_SOURCE.{{ key }} = DBT_INTERNAL_DEST.{{ key }}{% endfor %}
  {{- _ingot_all(incremental_predicates) }}
  {% for moment in usual %}{% for clause in clauses.get(moment, [usual[moment]]) %}
  {{ moment | replace('_', ' ') }} {{ 'by ' ~ clause.by if clause.get('by') }}{{ _ingot_all(clause.get('condition')) }}
  then {{ _ingot_merge_action(clause, dest_columns, shared) }}
  {% endfor %}{% endfor %}
{%- endmacro %}

{% macro get_incremental_append_sql(arg_dict) -%}
  {{ get_insert_into_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.dest_columns) }}
{%- endmacro %}
{% macro get_incremental_delete_insert_sql(arg_dict) -%}
  {{ get_delete_insert_merge_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key, arg_dict.dest_columns, arg_dict.get('incremental_predicates')) }}
{%- endmacro %}
{% macro get_incremental_merge_sql(arg_dict) -%}
  {{ get_merge_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key, arg_dict.dest_columns, arg_dict.get('incremental_predicates')) }}
{%- endmacro %}
{% macro get_incremental_default_sql(arg_dict) %}{{ get_incremental_delete_insert_sql(arg_dict) }}{% endmacro %}
`;

const materializations = `
{% macro _ingot_before() %}{% do run_hooks(pre_hooks, false) %}{% do run_hooks(pre_hooks, true) %}{% endmacro %}
{% macro _ingot_after(relation, old) -%}
  {% do apply_grants(relation, config.get('grants'), should_revoke(old)) -%}
  {% do persist_docs(relation, model) -%}
  {% do run_hooks(post_hooks, true) -%}
  {% do adapter.commit() -%}
  {% do run_hooks(post_hooks, false) -%}
  {{ return({'relations': [relation]}) }}
{%- endmacro %}
{# The new one is built beside the old, which the query may read. #}
{% macro _ingot_replace(relation, old) -%}
  {% set draft = make_intermediate_relation(relation) -%}
  {% do drop_relation_if_exists(load_relation(draft)) -%}
  {% call statement('main') -%}
    {{ get_create_view_as_sql(draft, sql) if relation.is_view else create_table_as(false, draft, sql, 'sql') }}
  {%- endcall -%}
  {% do drop_relation_if_exists(old) -%}
  {% do adapter.rename_relation(draft, relation) -%}
  {% if relation.is_table %}{% do create_indexes(relation) %}{% endif -%}
{% endmacro %}
{% macro _ingot_rebuild(type) -%}
  {% set relation, old = this.incorporate(type=type), load_relation(this) -%}
  {% do _ingot_before() -%}
  {% do _ingot_replace(relation, old) -%}
  {{ return(_ingot_after(relation, old)) }}
{%- endmacro %}

{% macro materialization_table_duckdb() %}{{ return(_ingot_rebuild('table')) }}{% endmacro %}
{% macro materialization_view_duckdb() %}{{ return(_ingot_rebuild('view')) }}{% endmacro %}
{% macro materialization_incremental_duckdb() -%}
  {% set relation, old = this.incorporate(type='table'), load_relation(this) -%}
  {% if old is none or old.is_view or should_full_refresh() %}{{ return(_ingot_rebuild('table')) }}{% endif -%}
  {% set strategy = context['get_incremental_' ~ (config.get('incremental_strategy') or 'default') | replace('+', '_') ~ '_sql'] -%}
  {% set rows = make_temp_relation(relation) -%}
  {% do _ingot_before() -%}
  {% do run_query(create_table_as(true, rows, sql, 'sql')) -%}
  {% set changed = process_schema_changes(incremental_validate_on_schema_change(config.get('on_schema_change')), rows, old) -%}
  {% call statement('main') -%}
    {{ strategy({
      'target_relation': relation, 'temp_relation': rows, 'unique_key': config.get('unique_key'),
      'dest_columns': changed or adapter.get_columns_in_relation(old),
      'incremental_predicates': config.get('predicates') or config.get('incremental_predicates')
    }) }}
  {%- endcall -%}
  {% do run_query('drop table if exists ' ~ rows) -%}
  {{ return(_ingot_after(relation, old)) }}
{%- endmacro %}
{% macro materialization_table_default() %}{{ return(dbt.materialization_table_duckdb()) }}{% endmacro %}
{% macro materialization_view_default() %}{{ return(dbt.materialization_view_duckdb()) }}{% endmacro %}
{% macro materialization_incremental_default() %}{{ return(dbt.materialization_incremental_duckdb()) }}{% endmacro %}

{% macro register_upstream_external_models() -%}
  {% if execute %}{% do _ingot_register_external(selected_resources) %}{% endif -%}
{% endmacro %}
`;

export const materializingMacros = relations + surroundings + schemaChanges + strategies + materializations;
