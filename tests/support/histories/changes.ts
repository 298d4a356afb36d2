/** Random sources, and random changes to them. */
import type { Calendar } from "./calendar.js";
import type { Dice } from "./dice.js";
import type { Source, Step } from "./history.js";
import { clockOf } from "./project.js";

interface Timed extends Source {
  readonly timeType: "DATE" | "TIMESTAMP";
}

export class Changes {
  readonly sources: readonly Timed[];
  private lastId = 0;

  constructor(
    private readonly dice: Dice,
    private readonly calendar: Calendar,
  ) {
    const source = (name: string, settings: string): Timed => {
      const timeType = calendar.unit === "day" && dice.oneIn(2) ? "DATE" : "TIMESTAMP";
      return { name, settings, timeType, columns: `id INT, t ${timeType}, k INT, v INT`, inFiles: dice.oneIn(6) };
    };
    const clock = clockOf(calendar.unit);
    this.sources = [
      source("events", clock),
      source("payments", `${clock}\nmutation_profile: append_only`),
      source("labels", ""),
    ];
  }

  first(): Step[] {
    const [events, payments, labels] = this.sources;
    return [this.insert(events, 8, 14), this.insert(payments, 4, 8), this.insert(labels, 2, 4), this.seed()];
  }

  next(): Step {
    const { dice } = this;
    const [events, payments, labels] = this.sources;
    return dice.weighted<Step>(
      [4, () => this.insert(events, 1, 3)],
      [3, () => this.insert(payments, 1, 3)],
      [4, () => this.update(events)],
      [4, () => this.delete(events)],
      [1, () => dice.pick(this.insert(labels, 1, 1), this.update(labels), this.delete(labels))],
      [1, () => this.seed()],
    );
  }

  private key(): number | null {
    return this.dice.pick(1, 1, 2, 2, 3, null);
  }

  private seed(): Step {
    // The first row settles the types of the columns.
    return {
      kind: "seed",
      rows: [[1, 1], ...this.dice.some(1, 2, () => [this.key(), this.dice.between(1, 9)] as const)],
    };
  }

  private insert({ name, timeType }: Timed, least: number, most: number): Step {
    const row = () => `(${++this.lastId}, ${this.calendar.time(timeType)}, ${this.key()}, ${this.dice.between(1, 9)})`;
    return { kind: "change", sql: `INSERT INTO ${name} VALUES ${this.dice.some(least, most, row).join(", ")}` };
  }

  private update({ name, timeType }: Timed): Step {
    const set = this.dice.pick("v = 1 + v % 9", `k = ${this.key()}`, `t = ${this.calendar.time(timeType)}`);
    return { kind: "change", sql: `UPDATE ${name} SET ${set} WHERE ${this.someRows(name)}` };
  }

  private delete({ name }: Source): Step {
    return { kind: "change", sql: `DELETE FROM ${name} WHERE ${this.someRows(name)}` };
  }

  private someRows(name: string): string {
    const { dice, calendar } = this;
    const partition = (t: string) => `date_trunc('${calendar.unit}', ${t})`;
    const sharing = (t: string) => `${partition("t")} = (SELECT ${partition(t)} FROM ${name})`;
    const start = calendar.start();
    return dice.weighted(
      [6, () => `id = (SELECT arg_min(id, (id * ${dice.between(2, 96)}) % 97) FROM ${name})`],
      [4, () => sharing(`arg_min(t, (id * ${dice.between(2, 96)}) % 97)`)],
      [3, () => sharing(dice.pick("max(t)", "max(t)", "min(t)"))],
      [2, () => `t >= '${start(-6)}' AND t < '${start(6)}'`],
      [2, () => `t ${dice.pick("<", ">=")} '${start()}'`],
      [2, () => `k IS NOT DISTINCT FROM ${this.key()}`],
      [1, () => "true"],
    );
  }
}
