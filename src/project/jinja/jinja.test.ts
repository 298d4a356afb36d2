import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { placeOf, wholeFile } from "../../core/diagnostic.js";
import {
  datetimeModule,
  fn,
  iterate,
  macroOf,
  parseTemplate,
  renderTemplate,
  renderValue,
  setOf,
  withReplay,
} from "./index.js";

const parsed = (text, blocks = []) => parseTemplate(wholeFile("t.sql", text), blocks);
const environment = (names = {}, more = {}) => ({
  lookUp: (name) => new Map(Object.entries(names)).get(name),
  ...more,
});
const render = (text, names = {}, more = {}) => renderTemplate(parsed(text), environment(names, more));

function faultOf(work) {
  try {
    work();
  } catch (error) {
    return `${placeOf(error.diagnostics[0].span)} ${error.message}`;
  }
  return "no fault";
}

// Each `text` is what Python's Jinja 3.1 renders.
const cases = readFileSync("tests/fixtures/jinja.jsonl", "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

test.each(cases)("renders as Jinja does: $template", ({ template, text }) => {
  expect(render(template, { datetime: datetimeModule(0n), set: ([items]) => setOf(iterate(items)) })).toBe(text);
});

test("keeps the newline that ends a line comment", () => {
  expect(render("-- a {% if true %}\r\nselect 1{% endif %}\r\n")).toBe("-- a \nselect 1");
});

test("a macro returns a value, and a custom block is a macro on request", () => {
  const [block] = parsed("{% test twice(x) %}ignored{{ return([x, x]) }}{% endtest %}", ["test"]);
  const names = { twice: macroOf(block, environment()) };
  expect(renderValue(parsed("{{ twice(1) }}"), environment(names))).toEqual([1n, 1n]);
});

test("undefined values are strict or lenient on request", () => {
  expect(faultOf(() => render("{{ x }}", {}, { undefinedValues: "strict" }))).toBe("t.sql:1:1 x is undefined.");
  expect(render("[{{ x.y(1).z }}]", {}, { undefinedValues: "lenient" })).toBe("[]");
});

test("each request of a replayed template is made once, in order", async () => {
  const asked = [];
  const text = await withReplay((wait) => {
    const ask = fn(["n"], (n) => wait(async () => BigInt(asked.push(n))));
    return render("{% for n in 'abc' %}{{ ask(n) }}{% endfor %}", { ask });
  });
  expect([text, asked]).toEqual(["123", ["a", "b", "c"]]);
});

test("a replay starts from the shared values as they were, and keeps the changes of its last attempt", async () => {
  const [shared, asked] = [new Map([["seen", []]]), []];
  const template = `{% do shared.seen.append(1) %}
    {%- if 'a' not in shared %}{% do shared.update(a=1) %}{{ ask('a') }}{% endif %}{{ ask('b') }}{{ shared }}`;
  const text = await withReplay((wait) => {
    const ask = fn(["n"], (n) => wait(async () => asked.push(n) && n));
    return render(template, { ask, shared });
  });
  expect([text, asked]).toEqual(["ab{'seen': [1], 'a': 1}", ["a", "b"]]);
});

describe("a fault has its place", () => {
  test.each([
    ["a\n {{ x.y }}", "t.sql:2:2 x is undefined."],
    ["a\n{% if x %}", "t.sql:2:1 This if block is never closed."],
    ["{% for x in y %}\n{% endif %}", "t.sql:2:1 Unexpected tag {% endif %}."],
    ["\n{{ f('a) }}", "t.sql:2:1 This tag is never closed."],
    ["\n\n{{ 1 + }}", "t.sql:3:1 This is not a Jinja expression."],
    ["{{ 1 | uper }}", "t.sql:1:1 There is no filter named uper."],
    ["{{ 'a' + 1 }}", "t.sql:1:1 Cannot apply + to str and int."],
    ["{{ ''.constructor.name }}", "t.sql:1:1 str.constructor is undefined."],
    ["{{ range(10 ** 9) }}", "t.sql:1:1 A range may have at most 100000 items."],
    ["{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "t.sql:1:16 Macros call each other more than 200 deep."],
  ])("%s", (template, expected) => {
    expect(faultOf(() => render(template))).toBe(expected);
  });
});
