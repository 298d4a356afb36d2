/** Whatever is typed into the parsers that we wrote, only a result or a diagnostic comes out. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { readPeriod } from "../../src/cli/windows.js";
import { IngotError, wholeFile } from "../../src/core/diagnostic.js";
import { sectionsOf } from "../../src/core/frontmatter.js";
import { graphOf } from "../../src/core/graph.js";
import { selectNodes } from "../../src/core/selectors.js";
import { formatInstant, parseInstant } from "../../src/core/time.js";
import { Findings } from "../../src/project/findings.js";
import { readConfig } from "../../src/project/native/config.js";
import { readModel } from "../../src/project/native/models.js";
import { readNativeProject } from "../../src/project/native/read.js";
import { classifySql, optionsFor } from "../support/read-project.js";

const effort = Number(process.env.INGOT_FUZZ_EFFORT ?? 1);
const anywhere = ["\n", " ", "'", '"', "\0", "é", "🦆", "\\", "__proto__", "constructor", "9".repeat(30)];

/** A valid text, with some stretches cut out and some pieces put in. */
const mutations = (samples, pieces) =>
  fc
    .tuple(
      fc.constantFrom(...samples),
      fc.array(
        fc.tuple(fc.noBias(fc.nat(999)), fc.constantFrom(0, 0, 1, 2, 9), fc.constantFrom("", ...pieces, ...anywhere)),
        { maxLength: 4 },
      ),
    )
    .map(([sample, edits]) => {
      const characters = [...sample];
      for (const [at, cut, piece] of edits) characters.splice(at % (characters.length + 1), cut, piece);
      return characters.join("");
    });

async function fuzz(texts, runs, parse) {
  const outcomes = new Set();
  const property = fc.asyncProperty(texts, async (text) => {
    try {
      await parse(text);
      outcomes.add("read");
    } catch (error) {
      if (!(error instanceof IngotError)) throw error;
      outcomes.add("refused");
      expect(error.diagnostics).not.toEqual([]);
      for (const { message, help, span } of error.diagnostics) {
        expect(message && help).toBeTruthy();
        if (span) expect(span.start >= 0 && span.start <= span.end && span.end <= span.file.text.length).toBe(true);
      }
    }
  });
  await fc.assert(property, { seed: 20_260_410, numRuns: runs * effort });
  expect([...outcomes].sort()).toEqual(["read", "refused"]);
}

const options = optionsFor({
  "ingot.yml": "targets: {dev: {type: duckdb, database: x.duckdb}}",
  "models/s/a.sql": "SELECT 1",
  "models/s/b.sql": "---\ntags: [t]\n---\nFROM s.a",
});

test("frontmatter", async () => {
  const config = readConfig(options, new Findings());
  const samples = [
    "---\nrefresh: incremental\ngrain: partition\ntimeseries: {partition_column: d, granularity: day}\nassume:\n  determines: {a: d}\n---\nSELECT 1",
    "--- name: a ---\ntags: &t [x]\nunique_key: *t\nstrategy: scd2\n---\nSELECT 1\n--- name: b ---\n---\nSELECT 2",
    "-- c\n---\ncolumns:\n  a: {tests: [unique, {accepted_values: [1]}]}\ndescription: |\n  text\nhorizon_ceiling: 2 days\n---\nFROM t",
  ];
  const pieces = [
    "\n---\n",
    ": ",
    "- ",
    "? ",
    "<<: ",
    "[",
    "]",
    "{",
    "}",
    ",",
    "&t ",
    "*t ",
    "!!set ",
    "!!binary ",
    "#",
    "\t",
    "~",
    "%",
    "/*",
  ];
  await fuzz(mutations(samples, pieces), 1000, (text) => {
    for (const section of sectionsOf(wholeFile("m.sql", text))) readModel(config, "m", section, section.sql);
  });
});

test("declarations", async () => {
  const samples = [
    "smelt.define f(a: Expr<Struct<{x: Text}>> = 1, b) -> Expr<Text> AS (a + b);\n---\nbackends: all\n---\nsmelt.extern g(x)",
    "smelt.test t AS (FROM a#b) PASSING a.b AS ({x: -1, y: 'z'}, {x: 1.5e3}) EXPECT ({x: null})",
    "smelt.check c AS (SELECT 1)",
  ];
  const pieces = [
    "(",
    ")",
    "{",
    "}",
    "[",
    "<",
    ">",
    ",",
    ";",
    ":",
    "=",
    ".",
    "_",
    "e",
    "0x",
    "--",
    "/*",
    "$$",
    "\n---\n",
    " smelt.define ",
    " AS ",
  ];
  await fuzz(mutations(samples, pieces), 500, (text) => classifySql(wholeFile("f.sql", text)));
});

test("selectors", async () => {
  const project = await readNativeProject(options);
  const graph = graphOf(
    new Map([
      ["s.a", []],
      ["s.b", ["s.a"]],
    ]),
  );
  const samples = ["+s.a+", "2+tag:t,s.* @smelt.s.b", "path:models/s"];
  await fuzz(mutations(samples, ["+", "@", ",", ":", "*", ".", "/", "(", "["]), 1000, (text) => {
    expect(graph.order).toEqual(
      expect.arrayContaining([...selectNodes(project, graph, { select: [text], scope: "s" })]),
    );
  });
});

test("windows", async () => {
  const samples = ["2026-02-28..2026-03-01", "2026-04-10 08:00..2026-04-10T23:59:59.5Z", "0001-01-01..9999-12-31"];
  await fuzz(mutations(samples, [..."01239-:.TZ+"]), 1000, (text) => {
    const { start, end } = readPeriod("--period", text);
    expect(start).toBeLessThan(end);
    expect(parseInstant(formatInstant(start))).toBe(Math.floor(start / 1000) * 1000);
  });
});
