{% macro euros(cents) %}{{ return(adapter.dispatch('euros')(cents)) }}{% endmacro %}

{% macro default__euros(cents) -%}
    cast({{ cents }} / 100 as decimal(10, 2))
{%- endmacro %}

{% test at_least(model, column_name, floor=0) %}
    select * from {{ model }} where {{ column_name }} < {{ floor }}
{% endtest %}
