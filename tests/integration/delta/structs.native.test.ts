import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { DeltaField, DeltaType } from "../../../src/backends/delta-files/protocol.js";
import { duck, ingotOk, tempProject } from "../../support/cli.js";
import { asLines } from "../../support/delta.js";

/** The older file has a field that was dropped, lacks one that was added, and holds the rest in another order. */
const points = ["{gone: 9, b: 2, a: 1}", "{a: 10, added: 30, b: 20}"];

test.each(["none", "name"])("struct fields are read by name, with the column mapping %s", async (mode) => {
  const dir = tempProject({
    "ingot.yml": "name: p\ntargets: {dev: {type: duckdb, database: dev.duckdb}}",
    "models/src.yml": "path: raw\nformat: delta",
  });
  const [a, b] = mode === "none" ? ["a", "b"] : ["b", "a"];
  let ids = 0;
  const field = (name: string, type: DeltaType, physicalName = name): DeltaField => ({
    name,
    type,
    nullable: true,
    metadata:
      mode === "none" ? {} : { "delta.columnMapping.id": ++ids, "delta.columnMapping.physicalName": physicalName },
  });
  const struct = (...fields: DeltaField[]): DeltaType => ({ type: "struct", fields });
  // Under mapping, the two fields have swapped names as well.
  const point = () => struct(field(a, "integer", "a"), field("added", "integer"), field(b, "integer", "b"));
  const schema = struct(
    field("s", point()),
    field("deep", struct(field("l", { type: "array", elementType: point(), containsNull: true }), field("S", point()))),
    field("m", { type: "map", keyType: "string", valueType: point(), valueContainsNull: true }),
    field("emptied", struct(field("added", "integer"))),
  );

  mkdirSync(join(dir, "raw/_delta_log"), { recursive: true });
  const adds = [];
  for (const [index, value] of points.entries()) {
    const path = join(dir, "raw", `${index}.parquet`);
    const emptied = index === 0 ? "{gone: 9}" : "{added: 30}";
    const row = `${value} AS s, {s: ${value}, l: [${value}]} AS deep, MAP {'k': ${value}} AS m, ${emptied} AS emptied`;
    await duck(":memory:", `COPY (SELECT ${row}) TO '${path}'`);
    const { size } = statSync(path);
    adds.push({ add: { path: `${index}.parquet`, size, partitionValues: {}, modificationTime: 0, dataChange: true } });
  }
  const metaData = {
    id: "evolved",
    format: { provider: "parquet", options: {} },
    schemaString: JSON.stringify(schema),
    partitionColumns: [],
    configuration: { "delta.columnMapping.mode": mode },
  };
  writeFileSync(
    join(dir, "raw/_delta_log", `${"0".repeat(20)}.json`),
    asLines([{ protocol: { minReaderVersion: 2, minWriterVersion: 5 } }, { metaData }, ...adds]),
  );

  const lists = async (sql: string) => (await ingotOk(dir, "query", "--format", "json", sql)).json.map(Object.values);
  for (const each of ["s", "deep.s", "deep.l[1]", "m['k']"]) {
    expect(await lists(`SELECT ${each}.${a}, ${each}.added, ${each}.${b} FROM src ORDER BY 1`), each).toEqual([
      [1, null, 2],
      [10, 30, 20],
    ]);
  }
  expect(await lists(`SELECT emptied.added FROM src WHERE s.${b} = 2`)).toEqual([[null]]);
});
