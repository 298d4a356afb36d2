/** The lowerings that are built for speed, on seeded values from both sides of the edges of their short ways. */
import { afterAll, expect, test } from "vitest";
import { quoteText } from "../../src/core/quote.js";
import { type Answer, Engines } from "../support/differential.js";
import { Dice } from "../support/histories/dice.js";
import { database } from "../support/sql.js";

const SEED = Number(process.env.INGOT_TEST_SEED ?? 1);
const COUNT = Number(process.env.INGOT_TEST_VALUES ?? 400);

const engines = await Engines.open(await database());
afterAll(() => engines.close());

function load(make: (dice: Dice) => string, fixed: readonly string[] = []): Promise<void> {
  const dice = new Dice(SEED);
  const texts = [...fixed, ...Array.from({ length: COUNT }, () => make(dice))];
  const written = texts.map((text) => `decode(unhex('${Buffer.from(text).toString("hex")}'))`);
  return engines.load(`FROM (SELECT unnest([NULL, ${written}]) AS s)`);
}

const digits = (dice: Dice, least: number, most: number): string =>
  dice.some(least, most, () => dice.pick(0, 0, 5, 9, dice.below(10))).join("");

/** One character is dropped, replaced or added. */
function damaged(dice: Dice, text: string, strays: string): string {
  const characters = [...text];
  const place = dice.pick(0, characters.length, dice.below(characters.length + 1));
  return characters.toSpliced(place, dice.below(2), dice.pick("", ...strays)).join("");
}

const words = (line: string): string[] => line.split(" ");

const NUMBERS = words(
  "0 -0 -0.0 1.50 1e3 1.5E7 2e23 1e21 9999999.5 10000000.0 0.001 0.00099 1e-7 18446744073709551616",
);
const STRINGS = words(
  String.raw`x null true 1 1.5E7 Infinity é😀 it's 3E4 [1] {\"a\":1} \u007b\"a\":1} \u0031 \u00e9 \ud83d\ude00 \\uD \\ud800 \u0001 u0001 a\n\"\/`,
);

function jsonOf(dice: Dice, depth: number): string {
  const space = () => dice.pick("", "", "", " ", "\n");
  const within = (parts: string[]) => space() + parts.join(`,${space()}`) + (parts[0] && dice.oneIn(25) ? "," : "");
  const key = () => (dice.oneIn(12) ? dice.pick("\\u0061", "A", "a b", " a", "é", "") : dice.pick("a", "a", "b", "c"));
  const inner = () => jsonOf(dice, depth + 1);
  return dice.weighted(
    [[40, 5, 2, 0][depth], () => `{${within(dice.some(0, 4, () => `"${key()}"${space()}:${space()}${inner()}`))}}`],
    [depth < 3 ? 2 : 0, () => `[${within(dice.some(0, 3, inner))}]`],
    [2, () => dice.pick("null", "true", "false", '""', ...NUMBERS.slice(0, 4))],
    [1, () => dice.pick(...NUMBERS)],
    [1, () => `${dice.between(1, 9)}${digits(dice, 0, 9)}.${digits(dice, 1, 12)}`],
    [3, () => `"${dice.pick(...STRINGS)}"`],
  );
}

/** Spark's parser would take each of these, or stop before the fault. */
const MALFORMED = [
  ...["{'a':1}", '{"b":\'x\',"a":1}', '{"a":"\t"}', '{"a":1}}', '{"a":1} x', '{"a":1},{"a":2}', '{"a":1,"b":tru}'],
  ...['{"a":"\\ud800"}', '{"a":1,"b":"\\uDC00"}', '{"a":1,"b":"\\x"}', '{"a":1,"b":[1 2]}', '{"a":1,"b":01}'],
  ...['{"a":1},{"":"\\u0001"}]}', '{"a":1}],"\\u0001":[{"a":2}', '{"a":1}],"x":[{}', '1,"\\u0001"]}', '{"a":1,,}'],
];

test("values at JSON paths, and the documents that fail", async () => {
  await load((dice) => (dice.oneIn(6) ? damaged(dice, jsonOf(dice, 0), "\"'{}[],:\\\t0") : jsonOf(dice, 0)), MALFORMED);
  const texts = (...paths: string[]) => paths.map((path) => `s ->> ${quoteText(path)}`);
  expect(await engines.compare([...texts("a", "b", "a b", "é"), "json_valid(s)"])).toEqual([]);
  const nested = [...texts("$.a.a", "$.a[1]", "$.b.a.b"), "s::JSON -> 'c' -> 0 ->> 'a'", "s -> 'a'", "s -> '$.b[0]'"];
  expect(await engines.compare(nested)).toEqual([]);
});

async function expectSameRows(sql: string): Promise<void> {
  const [wanted, found] = [await engines.onDuckDb(sql), await engines.onSpark(sql)];
  const listed = ({ rows }: Answer) => rows.map((row) => JSON.stringify(row.slice(0, wanted.columns.length))).sort();
  expect(wanted.rows.length).toBeGreaterThan(0);
  expect(listed(found)).toEqual(listed(wanted));
}

test("a document that is parsed once fails only where the query reads it", async () => {
  await load((dice) => jsonOf(dice, 0), MALFORMED);
  const valid = `(FROM t WHERE id > ${MALFORMED.length + 1})`;
  await expectSameRows(`
    SELECT s ->> 'a', max(s ->> 'b') FROM ${valid} WHERE (s ->> 'c') IS NULL GROUP BY 1
    UNION ALL SELECT s ->> 'a', s ->> 'b' FROM ${valid} GROUP BY s
    UNION ALL SELECT if(json_valid(s), s ->> 'a', 'bad'), if(json_valid(s), s ->> 'b', 'bad') FROM t
    UNION ALL SELECT t.s ->> 'a', t.s ->> 'b' FROM t AS u LEFT JOIN ${valid} AS t ON t.id = u.id * 2`);
  await expect(engines.onSpark("SELECT s ->> 'a', s ->> 'b' FROM t")).rejects.toThrow("Malformed JSON: {'a':1}");
});

test("a number beyond the range of a double is never read as a string", async () => {
  await engines.load(`FROM (VALUES ('{"a": 1e999}')) AS v(s)`);
  await expect(engines.onSpark("SELECT s ->> 'a' FROM t")).rejects.toThrow("Malformed JSON");
});

const STRAYS = " \t\u0000\u001f\u007f+-._:eEdxpTZ٣01";
const castsTo = (...types: string[]): string[] => types.map((type) => `TRY_CAST(s AS ${type})`);

test("casts from text to numbers and booleans", async () => {
  const numeral = (dice: Dice) =>
    dice.pick("", "", "-", "+") + digits(dice, 1, dice.pick(3, 10, 20)) + dice.pick("", "", `.${digits(dice, 0, 6)}`);
  const usual = (dice: Dice) => (dice.oneIn(10) ? dice.pick("true", "FALSE", "t", "No", "yeſ") : numeral(dice));
  const edges = words("0x1p3 0X1P3 1d 1f 1٣1 -0 -0.4 127 128 -128 255 256 9223372036854775808 -9223372036854775808");
  await load(
    (dice) => (dice.oneIn(2) ? damaged(dice, usual(dice), STRAYS) : usual(dice)),
    [...edges, "-0 ", ...words("0e32767 0e32768 1e-32768 1e-32769")],
  );
  const types = ["TINYINT", "UTINYINT", "BIGINT", "UBIGINT", "DECIMAL(12, 2)", "FLOAT", "DOUBLE", "BOOLEAN"];
  expect(await engines.compare([...castsTo(...types), "s::INTEGER", "s::DOUBLE"])).toEqual([]);
});

test("casts from text to dates and timestamps", async () => {
  const part = (dice: Dice, most: number) =>
    String(dice.pick(0, most, most + 1, ...dice.some(9, 9, () => dice.below(most)))).padStart(
      dice.oneIn(10) ? 1 : 2,
      "0",
    );
  function usual(dice: Dice): string {
    const day = `${dice.pick("2024", "2024", "2023", "1582", "0001", "9999", "24", "-44")}-${part(dice, 12)}-${part(dice, 30)}`;
    const clock = dice.oneIn(12)
      ? dice.pick("24:00:00", "024:0")
      : [23, 59, 59].map((most) => part(dice, most)).join(":");
    const rest = dice.pick("", "", `.${digits(dice, 0, 10)}`) + dice.pick("", "", "", "Z", "+02", "-11:30");
    return dice.oneIn(3) ? day : `${day}${dice.pick(" ", "T")}${clock}${rest}`;
  }
  await load(
    (dice) => (dice.oneIn(3) ? damaged(dice, usual(dice), STRAYS) : usual(dice)),
    [
      ...["", " ", "\t", "\t10:00", " 10:00\t", " 10:00 \t", " 0000000000010:00"].map((rest) => `002024-01-02${rest}`),
      ...words("+0230 +023011 +02:30:11 +0230:11 +02:3011 +99").map((offset) => `2024-01-02 10:00:00${offset}`),
    ],
  );
  // A word after the time is a zone, and Spark stops at one that it does not know.
  const zoned = String.raw`TRY_CAST(if(regexp_matches(s, ':.* \S'), NULL, s) AS TIMESTAMPTZ)`;
  expect(await engines.compare([...castsTo("DATE", "TIMESTAMP"), zoned, "s::DATE", "s::TIMESTAMP"])).toEqual([]);
});

test("many casts in one select list keep their values, in methods that the JVM compiles", async () => {
  const whole = await Engines.open(await database(), { "spark.sql.codegen.wholeStage": "true" });
  await whole.load(
    "FROM (SELECT unnest([NULL, '', '7', '-0.0', 'nan', '1_0.5', 't', '2024-02-29', '24-1-2 3:04']) AS s)",
  );
  const types = ["TINYINT", "INTEGER", "BIGINT", "DECIMAL(12, 2)", "FLOAT", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP"];
  const casts = types.map((type) => `TRY_CAST(s AS ${type})`);
  expect(await whole.compare(casts)).toEqual([]);
  const longest = await whole.longestMethod(`SELECT ${casts} FROM t`);
  expect(longest).toBeGreaterThan(1000);
  expect(longest).toBeLessThan(8000);
  await whole.close();
});

test("nor does a condition on one of them make it fail on a row that was filtered out", async () => {
  await load((dice) => String(dice.below(9)), ["text"]);
  const casts = ["INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(12, 2)"].map((type, at) => `s::${type} AS c${at}`);
  await expectSameRows(`WITH typed AS (SELECT id, ${casts} FROM t WHERE length(s) = 1) FROM typed WHERE c0 > 4`);
});

test("ASOF joins of each kind, with ties between the sides, NULLs and NaN", async () => {
  await load(
    (dice) => `${dice.pick("a", "b", "c", "")},${dice.oneIn(8) ? dice.pick("", "nan", "-0.0") : dice.below(60)}`,
  );
  const rows =
    "SELECT id, nullif(split_part(s, ',', 1), '') AS k, TRY_CAST(split_part(s, ',', 2) AS DOUBLE) AS \"at\" FROM t";
  const joins = ["", "LEFT", "RIGHT", "FULL"].flatMap((kind, i) =>
    ["=", "IS NOT DISTINCT FROM"].map(
      (same, j) =>
        `SELECT ${i}${j}, l.id, r.id, r.note FROM l ASOF ${kind} JOIN r
          ON l.k ${same} r.k AND l."at" ${[">=", ">", "<=", "<"][(i + j * 2) % 4]} r."at"`,
    ),
  );
  // Which of two equal right rows is the nearest is not defined.
  await expectSameRows(`WITH all_rows AS (${rows}), l AS (FROM all_rows WHERE id % 3 > 0),
    r AS (SELECT min(id) AS id, k, "at", nullif(min(id) % 4, 0) AS note FROM all_rows WHERE id % 3 = 0 GROUP BY k, "at")
    ${joins.join(" UNION ALL ")}`);
});
