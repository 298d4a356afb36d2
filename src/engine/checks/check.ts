/** Runs one data check on the built tables. */

import type { Reader } from "../../backends/backend.js";
import { isEphemeral } from "../../compiler/compiler.js";
import { verbatim } from "../../compiler/verbatim.js";
import { failure, present } from "../../core/diagnostic.js";
import { derived, integer, outputsOf, selectAll } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { enclosed, keySql, raw } from "../../core/maintain/load/increment.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import type { Check, CheckRule, ColumnRule } from "../../core/model/assertions.js";
import type { Body } from "../../core/model/body.js";
import { quoteText } from "../../core/quote.js";
import type { TextResult } from "../../core/result.js";
import type { Workspace } from "../workspace.js";
import type { Finding } from "./result.js";
import { storeRows } from "./store.js";

const SHOWN_ROWS = 5;

export const CHECK_FAILED = "check-failed";

/** The workspace, and what sees the rows to check, which may not be published yet. */
type Checker = Workspace & { readonly reader: Pick<Reader, "describe" | "rows"> };

export async function rowsOf(ws: Workspace, name: string): Promise<Query> {
  const { compiler } = ws;
  const node = compiler.find(name);
  const isDrafted = node && !isEphemeral(node) && compiler.drafts.has(node.name);
  const rows = isDrafted ? selectAll(await compiler.scanOf(node.name)) : await ws.read(name);
  if (rows) return rows;
  throw failure({
    code: "unknown-table",
    message: `Target ${ws.project.target.name} has no table ${name}.`,
    help: "Correct the name, or load the table.",
  });
}

/** A NULL breaks no rule but `not-null`. */
function breach(value: string, rule: Exclude<ColumnRule, { kind: "relationships" }>): string {
  const bound = (limit: string | number): string => (typeof limit === "string" ? quoteText(limit) : String(limit));
  switch (rule.kind) {
    case "not-null":
      return `${value} IS NULL`;
    case "unique":
      return `${value} IS NOT NULL`;
    case "positive":
      return `${value} <= 0`;
    case "non-negative":
      return `${value} < 0`;
    case "negative":
      return `${value} >= 0`;
    case "min":
      return `${value} < ${bound(rule.value)}`;
    case "max":
      return `${value} > ${bound(rule.value)}`;
    case "pattern":
      return `NOT regexp_full_match(CAST(${value} AS VARCHAR), ${quoteText(rule.regex)})`;
    case "accepted-values":
      if (rule.values.length === 0) return `${value} IS NOT NULL`;
      return `${rule.asText ? `CAST(${value} AS VARCHAR)` : value} NOT IN (${rule.values.map(quoteText).join(", ")})`;
  }
}

async function offendingRows(
  ws: Workspace,
  { node, column, rule, where = "true" }: Extract<CheckRule, { kind: "column" }>,
): Promise<Query> {
  const rows = await rowsOf(ws, node);
  const [value, filter] = [keySql(rows, column), enclosed(where)];
  if (rule.kind === "relationships") {
    const parent = await rowsOf(ws, rule.to);
    const keys = await ws.sql`SELECT ${raw(keySql(parent, rule.field))} AS _ingot_key FROM ${parent}`;
    return ws.sql`SELECT * FROM ${rows} ANTI JOIN ${keys} ON ${raw(value)} = _ingot_key
      WHERE ${raw(`${filter} AND ${value} IS NOT NULL`)}`;
  }
  const condition = raw(`${filter} AND ${breach(value, rule)}`);
  if (rule.kind !== "unique") return ws.sql`SELECT * FROM ${rows} WHERE ${condition}`;
  return ws.sql`SELECT ${raw(value)}, count(*) AS occurrences FROM ${rows} WHERE ${condition}
    GROUP BY 1 HAVING count(*) > 1`;
}

export async function queryOf(ws: Checker, body: Body): Promise<Query> {
  if (body.kind === "sql") return ws.resolve(body.sql);
  const { sql } = await body.render(ws.renderContext());
  return abilitiesOf(ws.project.target).isDatabase ? verbatim(ws, sql, ws.reader) : ws.resolve(sql);
}

const firstRows = (ws: Checker, query: Query): Promise<TextResult> =>
  ws.reader.rows({ ...selectAll(derived(query, "offending")), limit: integer(SHOWN_ROWS) });

function broken({ name, span }: Check, isError: boolean, finding: string): Finding {
  const help = `Mend the data or the SQL behind it, then run \`ingot build\`. \`ingot check --select ${name}\` runs this check alone.`;
  const severity = isError ? "error" : "warning";
  return {
    status: isError ? "failed" : "warned",
    diagnostics: [{ code: CHECK_FAILED, severity, span, message: `Check ${name} ${finding}.`, help }],
  };
}

async function expectNoRows(ws: Checker, check: Check, query: Query): Promise<Finding> {
  const { failureCount, errorIf, warnIf, severity } = check;
  await storeRows(ws, check, query);
  const sample = await firstRows(ws, query);
  if (sample.rows.length === 0 && (failureCount ?? errorIf ?? warnIf) === undefined) return { status: "passed" };
  const counted = await ws.reader.rows(
    await ws.sql`SELECT failures, failures ${raw(errorIf ?? "!= 0")}, failures ${raw(warnIf ?? "!= 0")}
      FROM (SELECT ${raw(enclosed(failureCount ?? "count(*)"))} AS failures FROM ${query})`,
  );
  const [count, errs, warns] = present(counted.rows[0]);
  const [failures, isError] = [
    Number(count),
    (severity === "error" && errs === "true") || (check.failsOnWarning === true && warns === "true"),
  ];
  if (!isError && warns !== "true") return { status: "passed", failures };
  return { ...broken(check, isError, `found ${failures} offending row${failures === 1 ? "" : "s"}`), failures, sample };
}

/** As in Bruin, true is 1, and false, NULL and no row at all are 0. */
const numberOf = (text: string | null | undefined): number =>
  text === "false" ? 0 : Number(text === "true" || (text ?? 0));

async function expectValue(ws: Checker, check: Check, query: Query, expected: string): Promise<Finding> {
  const { rows } = await firstRows(ws, query);
  if (rows.length > 1 || outputsOf(query).length > 1) {
    throw failure({
      code: "bad-check",
      message: `The query of ${check.name} gives more than one value.`,
      help: "Select one column of one row, or set `count` to compare the number of its rows.",
    });
  }
  const value = rows[0]?.[0];
  if (value === expected || numberOf(value) === numberOf(expected)) return { status: "passed" };
  return broken(check, check.severity === "error", `gave ${value ?? "NULL"} where ${expected} is expected`);
}

async function evaluate(ws: Checker, check: Check): Promise<Finding> {
  const { rule } = check;
  if (rule.kind === "column") return expectNoRows(ws, check, await offendingRows(ws, rule));
  const query = await queryOf(ws, rule.body);
  if (rule.kind === "no-rows") return expectNoRows(ws, check, query);
  return expectValue(
    ws,
    check,
    rule.kind === "value" ? query : await ws.sql`SELECT count(*) FROM ${query}`,
    rule.expected,
  );
}

export const NOT_BUILT = "not-built";

async function refuseUnbuilt(ws: Checker, check: Check, subjects: readonly string[]): Promise<void> {
  for (const node of subjects.map(ws.compiler.node)) {
    if (node.kind === "source" || isEphemeral(node) || (await ws.reader.describe(node.table))) continue;
    throw failure({
      code: NOT_BUILT,
      message: `Check ${check.name} reads ${node.name}, which is not built on target ${ws.project.target.name}.`,
      help: "Run `ingot build`, which builds the models and then checks them.",
    });
  }
}

export async function runCheck(ws: Workspace, check: Check, subjects: readonly string[]): Promise<Finding> {
  const { drafts, unbuilt } = ws.compiler;
  const [draft] = subjects.flatMap((name) => drafts.get(name) ?? []);
  const checker = { ...ws, reader: draft ?? (await ws.backend()) };
  const stored = subjects.filter((name) => !(drafts.has(name) && unbuilt.has(name)));
  // A failed statement would spoil the transaction that holds new rows. Elsewhere the question can wait, as on Spark it costs one.
  if (draft) await refuseUnbuilt(checker, check, stored);
  return evaluate(checker, check).catch(async (error: unknown) => {
    if (!draft) await refuseUnbuilt(checker, check, stored);
    throw error;
  });
}
