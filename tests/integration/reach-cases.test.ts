/**
 * Runs tests/fixtures/reach/*.sql, over the tables of support/reach.ts. A case starts with `-- case: name`, then:
 *   -- reads: a (1 day, 0 days); b whole     every reference, in the order of the query
 *   -- refused: code at text                 the code, and how the text that it points at begins
 *   -- help: text                            a part of the message or of its help
 *   -- assumes: kinds    -- lateness: 3 days    -- ordered: true    -- anchored: false
 *   -- grain: month      -- given: JSON of the model's assumptions    -- event time: column
 *   -- compare: no       the tables break the assumption, or plain DuckDB gives the SQL another meaning
 * The partition column is `p`. Each accepted case is also run window by window, and compared with the whole query.
 */
import type { DuckDBConnection } from "@duckdb/node-api";
import { beforeAll, describe, expect, test } from "vitest";
import { nowhere, textOf } from "../../src/core/diagnostic.js";
import { formatInterval } from "../../src/core/interval.js";
import { analyze } from "../../src/core/reach/analyze.js";
import { type Clock, type Grain, partitionAt } from "../../src/core/time.js";
import { caseFiles, casesIn, runWhole, subjectOf, tables, wrongWindows } from "../support/reach.js";
import { database } from "../support/sql.js";

const instants = ["2024-01-01", "2024-02-29T23:00Z"].map((text) => Date.parse(text));

let connection: DuckDBConnection;
beforeAll(async () => {
  connection = await database(`SET threads = 1; ${tables(1)} CREATE TABLE model (p DATE, k INT, total BIGINT)`);
});

describe.each(caseFiles)("%s", (file) => {
  test.each(casesIn(file))("$case", async (expected) => {
    const clock: Clock = { column: "p", grain: (expected.grain ?? "day") as Grain, eventTime: expected["event time"] };
    const given = JSON.parse(expected.given ?? "{}");
    const determines = Object.entries(given.determines ?? {}).map(([key, column]) => ({ key, column, span: nowhere }));
    const analysis = analyze(
      await subjectOf(connection, expected.sql, clock, { assumptions: { ...given, determines } }),
    );

    const refusals = analysis.refusals.map(({ code, span }) => `${code} at ${textOf(span ?? nowhere)}`);
    if (expected.refused) {
      expect(refusals[0]?.slice(0, expected.refused.length)).toBe(expected.refused);
      expect(`${analysis.refusals[0].message} ${analysis.refusals[0].help}`).toContain(expected.help ?? "");
      return;
    }
    expect(refusals).toEqual([]);
    const reads = analysis.references.map(
      ({ scan, reach }) =>
        `${scan.input} ${reach ? `(${formatInterval(reach.before)}, ${formatInterval(reach.after)})` : "whole"}`,
    );
    expect({
      reads: reads.join("; "),
      assumes: analysis.assumptions.map(({ kind }) => kind).join(", ") || undefined,
      lateness: analysis.lateness && formatInterval(analysis.lateness.length),
      ordered: String(analysis.ordered),
      anchored: String(analysis.anchored),
    }).toEqual({
      reads: expected.reads,
      assumes: expected.assumes,
      lateness: expected.lateness,
      ordered: expected.ordered ?? "false",
      anchored: expected.anchored ?? "true",
    });
    if (expected.compare === "no") return;
    const windows = instants.map((instant) => partitionAt(instant, clock.grain));
    await runWhole(connection, expected.sql);
    expect(await wrongWindows(connection, clock, analysis.narrow, windows)).toEqual([]);
  });
});
