/** A project of random queries, as dbt would have it. Its target stays that of its ingot.yml. */
import type { Model, Source } from "./history.js";

const declared = ({ name, inFiles }: Source) => ({
  name,
  meta: inFiles ? { external_location: `data/${name}/*.parquet` } : {},
});

export const dbtFiles = (sources: readonly Source[], schema: string): Record<string, string> => ({
  "dbt_project.yml": "name: random\nprofile: random\n",
  "models/sources.yml": JSON.stringify({ sources: [{ name: "main", schema, tables: sources.map(declared) }] }),
});

export function asTemplate({ sql, stored }: Model, sources: readonly Source[]): string {
  const reference = (name: string): string => {
    if (sources.some((source) => source.name === name)) return `{{ source('main', '${name}') }}`;
    return /^m\d+$/.test(name) ? `{{ ref('${name}') }}` : name;
  };
  const text = sql.replaceAll("{", "{{ '{' }}").replace(/\b\w+(?= AS \w)/g, reference);
  return `{{ config(materialized='${stored}') }}\n${text}\n`;
}
