/**
 * Connected components on any backend, by the alternating large-star and small-star steps of Kiveris and others,
 * "Connected Components in MapReduce and Beyond". A chain of any length takes about its logarithm in rounds.
 */
import type { Transaction } from "../../backends/backend.js";
import { outputsOf } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { quoteName } from "../../core/quote.js";
import type { Workspace } from "../workspace.js";

/** Each node hands its larger neighbours to its least one, and then does so with itself and its smaller ones. */
const round = (ws: Workspace, edges: Query): Promise<Query> => ws.sql`
  WITH mirrored AS (SELECT a, b FROM ${edges} UNION ALL SELECT b, a FROM ${edges}),
  around AS (SELECT a, b, least(a, min(b) OVER (PARTITION BY a)) AS low FROM mirrored),
  large AS (SELECT b AS a, low AS b FROM around WHERE b > a),
  below AS (SELECT a, b, min(b) OVER (PARTITION BY a) AS low FROM large)
  SELECT DISTINCT CASE WHEN b = low THEN a ELSE b END AS a, low AS b FROM below`;

/** In the end no node points at two others, or points at one while it is pointed at. */
const unsettled = (ws: Workspace, edges: Query): Promise<Query> => ws.sql`
  SELECT node FROM (SELECT a AS node, 1 AS points FROM ${edges} UNION ALL SELECT b, 0 FROM ${edges}) AS ends
  GROUP BY node HAVING max(points) = 1 AND count(*) > 1 LIMIT 1`;

/** Each value of these pairs, and the least value of its component, under the names of the two columns. */
export async function components(ws: Workspace, transaction: Transaction, pairs: Query): Promise<Query> {
  const all = await ws.sql`SELECT a, b FROM ${pairs} AS pairs(a, b)`;
  let edges = all;
  do edges = await transaction.stage(await round(ws, edges));
  while ((await transaction.rows(await unsettled(ws, edges))).rows.length > 0);
  const [node = [], least = []] = outputsOf(pairs).map(({ name }) => ({ raw: quoteName(name) }));
  return ws.sql`
    SELECT a AS ${node}, min(b) AS ${least}
    FROM (SELECT a, b FROM ${edges} UNION ALL SELECT a, a FROM ${all} UNION ALL SELECT b, b FROM ${all}) AS reached
    GROUP BY a`;
}
