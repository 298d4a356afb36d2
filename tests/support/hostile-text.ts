/** Text that would end a string, a name or a statement if anything spliced it into SQL as it is. */
import { expect } from "vitest";
import { ingotOk, tempProject } from "./cli.js";
import type { Warehouse } from "./warehouse.js";

const values = ["'); DROP TABLE m; --", "\\' OR 1=1 /*", `"\`$\{env:HOME} {{ 1 }} $1 ?`, "=1+1", "a\\n\nb 東京"];
const column = `it's "a" \`b\`; --`;
const inQuotes = (text: string) => `"${text.replaceAll('"', '""')}"`;

export async function namesVarsAndSeedsStayText({ target }: Warehouse): Promise<void> {
  const rows = [column, ...values].map((value, index) => `${index || "n"},${inQuotes(value)}\n`).join("");
  const dir = tempProject({
    "ingot.yml": `targets: {dev: ${target}}\nvars: {v: x}\n`,
    "stored.csv": rows,
    "inlined.csv": rows,
    "inlined.yml": "materialization: ephemeral",
    "m.sql": `---\nmaterialization: table\n---
      SELECT n, ${inQuotes(column)}, ingot.config.var('v') AS v FROM stored JOIN inlined USING (n, ${inQuotes(column)})`,
  });
  const v = values.join();
  await ingotOk(dir, "build", "--var", `v=${v}`);
  const query = (format: string) => ingotOk(dir, "query", "FROM m ORDER BY n", "--format", format, "--var", `v=${v}`);
  expect((await query("json")).json).toEqual(values.map((value, index) => ({ n: index + 1, [column]: value, v })));
  expect((await query("csv")).stdout).toContain(`\n4,'=1+1,${inQuotes(v)}`);
}
