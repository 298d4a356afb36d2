/**
 * Pairs rows that differ only by float rounding. Rounding both sides would split neighbours that straddle a boundary,
 * so each float is replaced by the number of its cluster of close values, and rows are paired within equal clusters.
 */

import { duckdbQuery } from "../../compiler/duckdb-query.js";
import { outputsOf } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { type Field, isFloat, type SqlType } from "../../core/types.js";
import { containsType } from "../../dialects/spark/types.js";

/** Two floats are equal when they are within either distance. */
export interface Tolerance {
  readonly relative: number;
  readonly absolute: number;
}

/** SQL for a value without its finite floats, and for the list of those. */
interface Parts {
  readonly rest: string;
  readonly floats: string;
}

const together = (parts: readonly Parts[]): Parts => ({
  rest: `{${parts.map(({ rest }, index) => `f${index}: ${rest}`).join(", ")}}`,
  floats: `flatten([${parts.map(({ floats }) => floats).join(", ")}])`,
});

function takeApart(value: string, type: SqlType, depth = 0): Parts {
  if (!containsType(type, isFloat)) return { rest: value, floats: "[]::DOUBLE[]" };
  switch (type.kind) {
    case "LIST": {
      const { rest, floats } = takeApart(`e${depth}`, type.element, depth + 1);
      const each = (body: string): string => `list_transform(${value}, lambda e${depth}: ${body})`;
      return { rest: each(rest), floats: `flatten(coalesce(${each(floats)}, []))` };
    }
    case "MAP": {
      const fields = [type.key, type.value].map((inner) => ({ name: "", type: inner }));
      return takeApart(`map_entries(${value})`, { kind: "LIST", element: { kind: "STRUCT", fields } }, depth);
    }
    case "STRUCT": {
      const { rest, floats } = together(
        type.fields.map((field, index) => takeApart(`struct_extract_at(${value}, ${index + 1})`, field.type, depth)),
      );
      return { rest: `CASE WHEN ${value} IS NOT NULL THEN ${rest} END`, floats };
    }
    default:
      return {
        rest: `CASE WHEN isfinite(${value}) THEN 0 ELSE ${value} END`,
        floats: `CASE WHEN isfinite(${value}) THEN [${value}::DOUBLE] ELSE [] END`,
      };
  }
}

/** `rows` has `columns` and then `is_left`. Gives those that have no near match on the other side. */
export function withoutNearMatches(rows: Query, columns: readonly Field[], tolerance: Tolerance): Query {
  if (!columns.some(({ type }) => containsType(type, isFloat))) return rows;
  const { rest, floats } = together(columns.map(({ name, type }) => takeApart(name, type)));
  const close = (a: string, b: string): string =>
    `abs(${a} - ${b}) <= greatest(${tolerance.relative} * greatest(abs(${a}), abs(${b})), ${tolerance.absolute})`;
  // A cluster can be a long chain of small steps, so each pair is checked again at the end.
  return duckdbQuery(outputsOf(rows))`FROM (
    WITH parts AS MATERIALIZED (
      SELECT *, row_number() OVER () AS id, dense_rank() OVER (ORDER BY ${rest}) AS kind, ${floats} AS floats FROM ${rows}
    ),
    steps AS (
      SELECT *, lag(x) OVER (PARTITION BY kind, place ORDER BY x, id) AS previous
      FROM (SELECT id, kind, unnest(floats) AS x, generate_subscripts(floats, 1) AS place FROM parts)
    ),
    clusters AS (
      SELECT id, list(cluster ORDER BY place) AS clusters
      FROM (
        SELECT *, count(CASE WHEN NOT ${close("x", "previous")} THEN 1 END)
          OVER (PARTITION BY kind, place ORDER BY x, id) AS cluster
        FROM steps WHERE x IS NOT NULL
      )
      GROUP BY id
    ),
    ranked AS MATERIALIZED (
      SELECT id, is_left, kind, clusters, floats,
        row_number() OVER (PARTITION BY kind, clusters, is_left ORDER BY floats) AS turn
      FROM parts JOIN clusters USING (id)
    ),
    matched AS (
      SELECT a.id
      FROM ranked AS a JOIN ranked AS b USING (kind, clusters, turn)
      WHERE a.is_left <> b.is_left
        AND list_bool_and(list_transform(a.floats, lambda x, i: ${close("x", "b.floats[i]")}))
    )
    SELECT ${columns.map(({ name }) => name).join(", ")}, is_left FROM parts ANTI JOIN matched USING (id)
  )`;
}
