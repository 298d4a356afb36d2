/** From a configuration to the query of each file. Every mistake that can be seen is raised here, before any is written. */

import { quoteName } from "../core/quote.js";
import { DAY, formatInstant } from "../core/time.js";
import type { Yaml } from "../project/yaml.js";
import { type Config, type Dataset, mistake } from "./config.js";
import { daysAfter, generate, instantOf, later, lookUp, type Names, stored, type Value } from "./generators.js";
import { type PoolPlan, planPool } from "./pools.js";
import { below, type Stream, substream } from "./random.js";

export interface FilePlan {
  /** Inside the output folder, with forward slashes. */
  readonly path: string;
  readonly query: string;
}

/** Files whose rows are generated together, since binding the generators costs more than a small file's rows do. */
export interface BatchPlan {
  /** Fills the temporary table that the files' queries read. */
  readonly create: string;
  readonly files: readonly FilePlan[];
}

export interface DatasetPlan {
  readonly name: string;
  readonly output: string;
  readonly place: Yaml;
  /** With the redelivered copies. */
  readonly rows: number;
  readonly setup: readonly string[];
  readonly batches: readonly BatchPlan[];
}

export const filesOf = (plan: DatasetPlan): FilePlan[] => plan.batches.flatMap(({ files }) => files);

const MAX_ROWS = 10 ** 12;
const BATCH_ROWS = 250_000;

interface Planning {
  readonly dataset: Dataset;
  readonly rows: number;
  readonly copies: number;
  readonly stream: Stream;
  readonly datasets: Names["datasets"];
  readonly pools: ReadonlyMap<string, PoolPlan>;
  readonly place: Yaml;
}

function checkDistinct(items: readonly { readonly name: string; readonly place: Yaml }[], what: string): void {
  const seen = new Set<string>();
  for (const { name, place } of items) {
    if (seen.has(name.toLowerCase())) throw mistake(place, `Two ${what} are named "${name}".`, "Rename one of them.");
    seen.add(name.toLowerCase());
  }
}

const placed = <T extends { readonly name: string }>(items: readonly T[], list: Yaml): (T & { place: Yaml })[] =>
  items.map((item, index) => ({ ...item, place: list.at(index) }));

/** The entity's columns, the dataset's own, then the partition column. */
function columnsOf({ dataset, rows, stream, datasets, pools, place }: Planning, day?: Value): Map<string, Value> {
  const { entity, partition, redelivery } = dataset;
  const entityRow = below(substream(stream, "entity"), Math.max(1, Math.round(rows * (entity?.pool_ratio ?? 0))));
  const declared = [
    ...placed(entity?.columns ?? [], place.at("entity", "columns")).map((column) => ({ ...column, row: entityRow })),
    ...placed(dataset.columns, place.at("columns")).map((column) => ({ ...column, row: stream.row })),
  ];
  const partitionColumns = partition ? [{ name: partition.column, place: place.at("partition") }] : [];
  checkDistinct([...partitionColumns, ...declared], "columns");
  if (declared.length === 0) throw mistake(place.at("columns"), "This dataset has no columns.", "Add one.");

  const columns = new Map(partition && day ? [[partition.column, day]] : []);
  const names = { datasets, columns, pools: new Map([...pools].map(([name, pool]) => [name, pool.fields])) };
  for (const { name, generator, row, place: at } of declared) {
    columns.set(name, generate(generator, { ...substream(stream, "column", name), row }, names, at.at("generator")));
  }
  const ordered = new Map(
    [...declared, ...partitionColumns].map(({ name }) => [name, lookUp(columns, name, "column", place)]),
  );
  if (redelivery) {
    const at = place.at("redelivery");
    const own = new Map([...ordered].filter(([name]) => name !== partition?.column));
    const arrival = lookUp(own, redelivery.arrival_column, "generated column", at.at("arrival_column"));
    const delay = generate(redelivery.delay_seconds, substream(stream, "delay"), names, at.at("delay_seconds"));
    const sql = `CASE WHEN is_copy THEN ${later(arrival, delay).sql} ELSE ${arrival.sql} END`;
    ordered.set(redelivery.arrival_column, { sql });
  }
  return ordered;
}

/** `floor(a * b / c)`, exactly. */
const share = (a: number, b: number, c: number): number => Number((BigInt(a) * BigInt(b)) / BigInt(c));

/** The rows are cut into as many equal runs as there are copies, and one row of each run is repeated. */
function rowNumbers({ rows, copies, stream }: Planning, first: number, end: number): string {
  const originals = `SELECT range AS n, false AS is_copy FROM range(${first}, ${end})`;
  if (copies === 0) return originals;
  const runStart = (run: string): string => `((${run})::HUGEINT * ${rows} // ${copies})::BIGINT`;
  const offset = below(
    { ...substream(stream, "copy"), row: "range" },
    `${runStart("range + 1")} - ${runStart("range")}`,
  );
  const runs = `range(${share(first, copies, rows)}, ${Math.min(copies, share(end, copies, rows) + 1)})`;
  return `${originals} UNION ALL
    SELECT n, true FROM (SELECT ${runStart("range")} + ${offset} AS n FROM ${runs}) WHERE n >= ${first} AND n < ${end}`;
}

/** `ends` are the row numbers at which each file's rows end. */
function batchOf(planning: Planning, first: number, ends: ReadonlyMap<string, number>, day?: Value): BatchPlan {
  const columns = [...columnsOf(planning, day)];
  const joins = [...planning.pools.values()].map(({ join }) => join);
  const starts = [first, ...ends.values()];
  const values = columns.map(([, value], index) => `${stored(value)} AS c${index}`);
  const names = columns.map(([name], index) => `c${index} AS ${quoteName(name)}`);
  return {
    create: `CREATE TEMP TABLE batch AS SELECT numbers.*, ${values.join(", ")}
      FROM (${rowNumbers(planning, first, starts.at(-1) ?? first)}) AS numbers ${joins.join(" ")}`,
    files: [...ends].map(([path, end], index) => ({
      path,
      query: `SELECT ${names.join(", ")} FROM batch WHERE n >= ${starts[index]} AND n < ${end} ORDER BY batch.is_copy, batch.n`,
    })),
  };
}

function batchesOf(planning: Planning): BatchPlan[] {
  const { dataset, rows } = planning;
  if (!dataset.partition) return [batchOf(planning, 0, new Map([["data.parquet", rows]]))];
  const { column, days } = dataset.partition;
  const start = instantOf(dataset.partition.start);
  const firstRow = (index: number): number => share(index, rows, days);
  // The inverse of `firstRow`.
  const day = daysAfter(start, `((numbers.n + 1) * ${days} - 1) // ${Math.max(rows, 1)}`);
  const size = Math.min(days, Math.max(1, Math.floor((BATCH_ROWS * days) / Math.max(rows, 1))));
  return Array.from({ length: Math.ceil(days / size) }, (_, batch) => {
    const indexes = Array.from({ length: Math.min(size, days - batch * size) }, (_, offset) => batch * size + offset);
    const pathOf = (index: number): string => `${column}=${formatInstant(start + index * DAY)}/data.parquet`;
    const ends = new Map(indexes.map((index) => [pathOf(index), firstRow(index + 1)]));
    return batchOf(planning, firstRow(batch * size), ends, day);
  });
}

function scaledRows({ num_rows: count }: Dataset, scale: number, place: Yaml): number {
  // A dataset that others refer to must not vanish at a small scale.
  const rows = Math.max(Math.round(count * scale), count * scale > 0 ? 1 : 0);
  if (rows <= MAX_ROWS) return rows;
  throw mistake(place.at("num_rows"), `This asks for ${rows} rows.`, "Lower num_rows or the scale factor.");
}

export function planDatasets(config: Config, root: Yaml): DatasetPlan[] {
  const all = placed(config.datasets, root.at("datasets"));
  checkDistinct(all, "datasets");
  const datasets = new Map<string, number>();
  return all.map(({ place, ...dataset }, number) => {
    const rows = scaledRows(dataset, config.scale_factor, place);
    const copies = Math.round(rows * (dataset.redelivery?.fraction ?? 0));
    const seed = dataset.seed ?? config.seed;
    const stream: Stream = { row: "numbers.n", name: [seed, dataset.name] };
    const declaredPools = placed(dataset.linked_pools, place.at("linked_pools"));
    checkDistinct(declaredPools, "pools");
    const names: Names = { datasets, columns: new Map(), pools: new Map() };
    const pools = new Map(
      declaredPools.map((pool, index) => [
        pool.name,
        planPool(pool, { table: `pool_${number}_${index}`, rows: stream, seed, names, place: pool.place }),
      ]),
    );
    const batches = batchesOf({ dataset, rows, copies, stream, datasets, pools, place });
    datasets.set(dataset.name, rows);
    const setup = [...pools.values()].map(({ create }) => create);
    return { name: dataset.name, output: dataset.output, place, rows: rows + copies, setup, batches };
  });
}
