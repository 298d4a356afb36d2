/**
 * Connected components on any backend, by the alternating large-star and small-star steps of Kiveris and others,
 * "Connected Components in MapReduce and Beyond". A chain of any length takes about its logarithm in rounds.
 */

import { outputsOf } from "../ir/build.js";
import type { Sql } from "../ir/fragment.js";
import type { Query } from "../ir/nodes.js";
import type { Model } from "../model/project.js";
import type { Planner } from "../plan/plan.js";
import { read, stage } from "../plan/plan.js";
import { quoteName } from "../quote.js";
import type { Maintainer } from "./maintainer.js";
import { asWhole, wholeMaintenance } from "./whole.js";

/** Each node hands its larger neighbours to its least one, and then does so with itself and its smaller ones. */
const round = (sql: Sql, edges: Query): Promise<Query> => sql`
  WITH mirrored AS (SELECT a, b FROM ${edges} UNION ALL SELECT b, a FROM ${edges}),
  around AS (SELECT a, b, least(a, min(b) OVER (PARTITION BY a)) AS low FROM mirrored),
  large AS (SELECT b AS a, low AS b FROM around WHERE b > a),
  below AS (SELECT a, b, min(b) OVER (PARTITION BY a) AS low FROM large)
  SELECT DISTINCT CASE WHEN b = low THEN a ELSE b END AS a, low AS b FROM below`;

/** In the end no node points at two others, or points at one while it is pointed at. */
const unsettled = (sql: Sql, edges: Query): Promise<Query> => sql`
  SELECT node FROM (SELECT a AS node, 1 AS points FROM ${edges} UNION ALL SELECT b, 0 FROM ${edges}) AS ends
  GROUP BY node HAVING max(points) = 1 AND count(*) > 1 LIMIT 1`;

/** Each value of these pairs, and the least value of its component, under the names of the two columns. */
export async function* components(sql: Sql, pairs: Query): Planner<Query> {
  const all = await sql`SELECT a, b FROM ${pairs} AS pairs(a, b)`;
  let [edges, rounds] = [all, 0];
  do edges = yield* stage(`round_${++rounds}`, await round(sql, edges));
  while ((yield* read(await unsettled(sql, edges)))?.rows.length);
  const [node = [], least = []] = outputsOf(pairs).map(({ name }) => ({ raw: quoteName(name) }));
  return sql`
    SELECT a AS ${node}, min(b) AS ${least}
    FROM (SELECT a, b FROM ${edges} UNION ALL SELECT a, a FROM ${all} UNION ALL SELECT b, b FROM ${all}) AS reached
    GROUP BY a`;
}

export const asComponents: Maintainer<Model> = {
  ...asWhole,
  prepare: async (compiled, model) =>
    wholeMaintenance(compiled, model, {
      async *rows({ query, provenance }) {
        return { query: yield* components(compiled.sql, query), provenance };
      },
    }),
};
