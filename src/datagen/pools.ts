/** A linked pool: a table of tuples, from which each row of a dataset draws one. */

import type { Yaml } from "../project/yaml.js";
import { mistake, type Pool } from "./config.js";
import { generate, lookUp, type Names, stored, type Value } from "./generators.js";
import { below, type Stream, substream, weighted } from "./random.js";

export interface PoolPlan {
  readonly create: string;
  /** Joins each row to its tuple. */
  readonly join: string;
  readonly fields: ReadonlyMap<string, Value>;
}

interface PoolOptions {
  readonly table: string;
  /** The dataset's rows, which choose the tuples. */
  readonly rows: Stream;
  readonly seed: number;
  readonly names: Names;
  readonly place: Yaml;
}

/** Each draw picks a shape and fills `emit` slots, until the pool is full. */
function slots({ shapes, pool_size: size }: Pool, draws: Stream): string {
  const shape = weighted(
    substream(draws, "shape"),
    shapes.map(({ weight }, index) => ({ sql: String(index), weight })),
  );
  return `
    SELECT draw, shape, unnest(range(filled - emit, least(filled, ${size}))) AS slot
    FROM (
      SELECT draw, shape, [${shapes.map(({ emit }) => emit).join(", ")}][shape + 1] AS emit,
        sum(emit) OVER (ORDER BY draw ROWS UNBOUNDED PRECEDING)::BIGINT AS filled
      FROM (SELECT range AS draw, ${shape} AS shape FROM range(${size})))
    WHERE filled - emit < ${size}`;
}

export function planPool(pool: Pool, { table, rows, seed, names, place }: PoolOptions): PoolPlan {
  if (!pool.shapes.some(({ weight }) => weight > 0)) {
    throw mistake(place.at("shapes"), "No shape can be drawn.", "Give at least one shape a weight above 0.");
  }
  const draws: Stream = { row: "draw", name: [pool.seed ?? seed, "pool", pool.name] };
  const fieldNames = [...new Set(pool.shapes.flatMap(({ fields }) => Object.keys(fields)))];

  const valuesByShape = pool.shapes.map(({ fields, sticky }, index) => {
    const at = place.at("shapes", index);
    const generators = new Map(Object.entries(fields));
    for (const [position, name] of sticky.entries()) lookUp(generators, name, "field", at.at("sticky", position));
    return fieldNames.map((name) => {
      const generator = generators.get(name);
      if (!generator) {
        throw mistake(at.at("fields"), `This shape has no field "${name}".`, "Give every shape the same fields.");
      }
      // The slots of one draw share its number, and so its sticky values.
      const stream = { ...substream(draws, index, name), row: sticky.includes(name) ? "draw" : "slot" };
      return stored(generate(generator, stream, names, at.at("fields", name)));
    });
  });
  const columns = fieldNames.map((_, field) => {
    const branches = valuesByShape.map((values, shape) => `WHEN ${shape} THEN ${values[field]}`);
    return `CASE shape ${branches.join(" ")} END AS f${field}`;
  });

  return {
    create: `CREATE TABLE ${table} AS SELECT ${["slot", ...columns].join(", ")} FROM (${slots(pool, draws)})`,
    join: `JOIN ${table} ON ${table}.slot = ${below(substream(rows, "pool", pool.name), pool.pool_size)}`,
    fields: new Map(fieldNames.map((name, field) => [name, { sql: `${table}.f${field}` }])),
  };
}
