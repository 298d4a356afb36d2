/** The project of random queries that a seed stands for, and a few rounds of changes to it. */
import { Dice } from "../histories/dice.js";
import type { Fault, History, Step } from "../histories/history.js";
import { preferIncrements } from "../histories/methods.js";
import { Oracle } from "../histories/oracle.js";
import { type Draft, edited, randomDrafts } from "./project.js";
import { type Change, randomTables, type Table } from "./sources.js";

interface World {
  readonly dice: Dice;
  readonly tables: readonly Table[];
  readonly drafts: readonly Draft[];
}

const MODELS = 25;

const run: Step = { kind: "run", flags: preferIncrements };
const command = (...args: string[]): Step => ({ kind: "command", args });
const partialRun = (...args: string[]): Step => command("run", ...preferIncrements, ...args);
const edit = ({ dice, drafts }: World): Step => ({ kind: "edit", model: edited(dice, drafts) });
const anyName = ({ dice, drafts }: World): string => dice.pick(...drafts).model.name;

function changes({ dice, tables }: World): Step[] {
  const changed = dice.oneIn(10) ? tables : dice.some(1, 3, () => dice.pick(...tables));
  return changed.flatMap((table) => table.next());
}

/** Leaves some readers of an input behind the others. */
function selectedRun(world: World): Step {
  const { dice } = world;
  return partialRun("--select", ...dice.some(3, 10, () => dice.pick("", "", "+") + anyName(world)));
}

function killedRun({ dice, drafts }: World): Step {
  const fault = dice.weighted<Fault>(
    [2, () => ({ counting: "commits", at: dice.below(drafts.length >> 1), dies: true })],
    [2, () => ({ counting: "statements", at: dice.below(12 * drafts.length), dies: dice.oneIn(2) })],
  );
  // One model at a time, so that a replay fails at the same statement.
  return { kind: "command", args: ["run", ...preferIncrements, "--jobs", "1"], fault };
}

function tamper(world: World): Step {
  const name = anyName(world);
  const sql = world.dice.pick(
    `DROP TABLE ${name}`,
    `DELETE FROM ${name} WHERE c0 = (SELECT min(c0) FROM ${name})`,
    `UPDATE ${name} SET c0 = (SELECT max(c0) FROM ${name}) WHERE c0 = (SELECT min(c0) FROM ${name})`,
    `INSERT INTO ${name} FROM ${name} ORDER BY ALL LIMIT 1`,
  );
  return { kind: "tamper", sql };
}

function round(world: World): Step[] {
  const { dice } = world;
  const more = () => (dice.oneIn(3) ? [] : changes(world));
  const first = changes(world);
  const rest = dice.weighted<Step[]>(
    [20, () => [run]],
    [3, () => [selectedRun(world), ...more(), run]],
    [2, () => [{ kind: "run", flags: [] }]],
    [3, () => [killedRun(world), ...more(), run]],
    [1, () => [{ kind: "printed-run", flags: preferIncrements }]],
    [2, () => [...dice.some(1, 3, () => tamper(world)), run]],
    [2, () => [...dice.some(1, 3, () => edit(world)), run]],
    [1, () => [edit(world), partialRun("--env", "trial"), ...more(), command("promote", "trial"), ...more(), run]],
  );
  return [...first, ...rest];
}

async function draftsOver(dice: Dice, tables: readonly Table[], fills: readonly Change[], count: number) {
  const oracle = await Oracle.open();
  try {
    const creates = tables.map(({ source }) => `CREATE TABLE ${source.name} (${source.columns})`);
    await oracle.rows([...creates, ...fills.map(({ sql }) => sql)].join(";"));
    const relations = tables.map(({ relation }) => relation);
    return await randomDrafts(dice, oracle, relations, count);
  } finally {
    await oracle.close();
  }
}

/** `twins` allows the types that only a DuckDB target keeps as they are. */
export async function queryHistory(seed: number, { twins = true, asDbt = false } = {}): Promise<History> {
  const dice = new Dice(seed);
  const tables = randomTables(dice, dice.oneIn(3) && twins);
  const fills = tables.flatMap((table) => table.first());
  const world = { dice, tables, drafts: await draftsOver(dice, tables, fills, MODELS) };
  const steps = [...fills, run, ...dice.some(3, 4, () => round(world)).flat()];
  const sources = tables.map(({ source }) => (asDbt ? { ...source, inFiles: false } : source));
  return { asDbt, sources, models: world.drafts.map(({ model }) => model), steps };
}
