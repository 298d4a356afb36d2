/** The history that a seed stands for. */
import { type Calendar, randomCalendar } from "./calendar.js";
import { Changes } from "./changes.js";
import { Dice } from "./dice.js";
import type { Fault, History, Step } from "./history.js";
import { preferIncrements } from "./methods.js";
import { type Draft, randomDrafts } from "./project.js";

interface World {
  readonly dice: Dice;
  readonly calendar: Calendar;
  readonly changes: Changes;
  readonly drafts: readonly Draft[];
}

const anyName = ({ dice, drafts }: World): string => dice.pick(...drafts).model.name;
const edit = ({ dice, drafts }: World): Step => ({ kind: "edit", model: dice.pick(...drafts).edit() });
const command = (...args: string[]): Step => ({ kind: "command", args });

function window({ dice, calendar }: World): string[] {
  const start = calendar.start();
  return ["--start", start(), "--end", start(dice.pick(1, 1, 2, 3, 5, 20))];
}

function commandLine(world: World): string[] {
  const { dice } = world;
  const select = () => ["--select", `${dice.pick("", "+")}${anyName(world)}${dice.pick("", "", "+")}`];
  return dice.weighted(
    [3, () => ["run", ...window(world)]],
    [3, () => ["run", ...select()]],
    [1, () => ["run", "--exclude", anyName(world)]],
    [2, () => ["run", ...select(), ...window(world)]],
    [2, () => ["backbuild", anyName(world), ...window(world)]],
    [1, () => ["run", "--full-refresh", ...select()]],
  );
}

function faulty(world: World): Step {
  const { dice } = world;
  const fault = dice.weighted<Fault>(
    [3, () => ({ counting: "commits", at: dice.pick(1, 1, 2, 2, 3, 4, 6), dies: true })],
    [1, () => ({ counting: "statements", at: dice.below(160), dies: true })],
    [2, () => ({ counting: "statements", at: dice.below(160), dies: false })],
  );
  const args = dice.pick(["run"], ["run", "--batch-size", "2"], ["run", "--full-refresh"], commandLine(world));
  // One model at a time, so that a replay fails at the same statement.
  return { kind: "command", args: [...args, "--jobs", "1"], fault };
}

function tamper(world: World): Step {
  const name = anyName(world);
  const sql = world.dice.pick(
    `DROP TABLE ${name}`,
    `DROP ${world.dice.pick("TABLE", "VIEW")} ${name}`,
    `DELETE FROM ${name} WHERE k = 1`,
    `UPDATE ${name} SET v = v + 1 WHERE v = (SELECT max(v) FROM ${name})`,
    `INSERT INTO ${name} FROM ${name} ORDER BY ALL LIMIT 1`,
    `UPDATE ${name} SET t = ${world.calendar.time("DATE")} WHERE k = 2`,
  );
  return { kind: "tamper", sql };
}

function trial(world: World): Step[] {
  const { dice, changes } = world;
  return [
    edit(world),
    command("run", "--env", "trial", ...(dice.oneIn(3) ? window(world) : [])),
    ...dice.some(0, 1, () => changes.next()),
    command("promote", "trial"),
  ];
}

function event(world: World): Step | Step[] {
  const { dice, changes } = world;
  return dice.weighted<Step | Step[]>(
    [8, () => changes.next()],
    [5, () => edit(world)],
    [2, () => tamper(world)],
    [1, () => ({ kind: "forget-caches" })],
    [4, () => command(...commandLine(world))],
    [3, () => faulty(world)],
    [1, () => trial(world)],
  );
}

function ending({ dice, drafts }: World): Step[] {
  const tables = drafts.map(({ model }) => model).filter(({ stored }) => stored === "table");
  const run = (...flags: string[]): Step[] => [{ kind: "run", flags }];
  const checked = (): Step[] => [
    { kind: "checked-build", model: dice.pick(...tables).name, offending: `v % 3 = ${dice.below(4)}` },
    ...run(),
  ];
  return dice.weighted<Step[]>(
    [14, () => run()],
    [1, () => run("--rescan")],
    [1, () => run("--batch-size", "3")],
    [3, () => [{ kind: "printed-run" }]],
    [tables.length > 0 ? 2 : 0, checked],
  );
}

/** Tables this small are otherwise rebuilt, as that is cheaper. */
function preferring(step: Step): Step {
  if (step.kind === "run" || step.kind === "printed-run")
    return { ...step, flags: [...(step.flags ?? []), ...preferIncrements] };
  if (step.kind === "command" && step.args[0] === "run") return { ...step, args: [...step.args, ...preferIncrements] };
  return step;
}

export function randomHistory(seed: number): History {
  const dice = new Dice(seed);
  const calendar = randomCalendar(dice);
  const world = { dice, calendar, changes: new Changes(dice, calendar), drafts: randomDrafts(dice, calendar) };
  const models = world.drafts.map(({ model }) => model);
  const events = (most: number) => dice.some(0, most, () => event(world)).flat();
  const steps = [
    ...world.changes.first(),
    ...(dice.oneIn(4) ? events(2) : ending(world)),
    ...dice.some(2, 2, () => [...dice.some(1, 3, () => world.changes.next()), ...events(3), ...ending(world)]).flat(),
    ...dice.pick<Step[]>([], [], [], [{ kind: "rerun" }], [{ kind: "rerun" }], [{ kind: "verify" }]),
  ];
  return {
    sources: world.changes.sources,
    models,
    steps: steps.map((step) => (dice.oneIn(2) ? preferring(step) : step)),
  };
}
