/** A random DAG of models, and random edits of it. */
import type { Calendar } from "./calendar.js";
import type { Dice } from "./dice.js";
import type { Model } from "./history.js";
import { type Body, type Kind, keyedBody, type Scope, timedBody } from "./queries.js";

/** What its readers may count on, through all its edits. See `Scope`. */
type Role = "timed" | "loose" | "keyed";

interface Edition {
  readonly body: Body;
  readonly kind: Kind;
  readonly grain: string;
  readonly type: string;
  /** A column that no reader uses. */
  readonly extra: "none" | "constant" | "first" | "last";
}

const timedKinds: Kind[] = [...Array(7).fill("partition"), "clocked table", "clocked view", "view", "ephemeral"];

export const clockOf = (grain: string, column = "t"): string =>
  `timeseries: {partition_column: ${column}, granularity: ${grain}}`;

const frontmatterOf = ({ kind, grain }: Edition): string =>
  ({
    partition: `refresh: incremental\ngrain: partition\n${clockOf(grain)}`,
    key: "refresh: incremental\ngrain: key",
    "clocked table": `materialization: table\n${clockOf(grain)}`,
    "clocked view": `materialization: view\n${clockOf(grain)}`,
  })[kind] ?? `materialization: ${kind}`;

function modelOf(name: string, edition: Edition): Model {
  const { body, kind, type, extra } = edition;
  const [v, even] = [`CAST(${body.v} AS ${type}) AS v`, `(${body.v}) % 2 = 0 AS even`];
  const values = { none: [v], constant: [v, "'x' AS tag"], first: [even, v], last: [v, even] }[extra];
  return {
    name,
    frontmatter: frontmatterOf(edition),
    sql: `SELECT ${[...(body.t ? [`${body.t} AS t`] : []), `${body.k} AS k`, ...values].join(", ")} ${body.rest}`,
    stored: kind === "ephemeral" ? undefined : kind.endsWith("view") ? "view" : "table",
    until: body.until,
  };
}

/** One model through its editions. */
export class Draft {
  private readonly editions: Edition[] = [];

  constructor(
    private readonly scope: Scope,
    readonly role: Role,
  ) {
    const body = this.body();
    this.adopt({ body, kind: this.kind(body), grain: this.grain(), type: "BIGINT", extra: "none" });
  }

  get model(): Model {
    return modelOf(this.scope.self, this.editions.at(-1));
  }

  edit(): Model {
    const { dice } = this.scope;
    const now = this.editions.at(-1);
    const change = dice.weighted<Partial<Edition>>(
      [4, () => ({ body: this.body() })],
      [3, () => ({ kind: dice.pick(...new Set(this.kinds(now.body))) })],
      [3, () => ({ extra: dice.pick("none", "constant", "first", "last") })],
      [1, () => ({ type: now.type === "BIGINT" ? "INTEGER" : "BIGINT" })],
      [1, () => ({ grain: dice.pick(...this.scope.calendar.grains) })],
      [this.editions.length > 1 ? 4 : 0, () => this.editions.at(-2)],
    );
    this.adopt({ ...now, ...change });
    return this.model;
  }

  private adopt(edition: Edition): void {
    const { body, kind, grain } = edition;
    this.editions.push({
      ...edition,
      kind: this.kinds(body).includes(kind) ? kind : this.kind(body),
      grain: body.grain ?? grain,
    });
  }

  private body(): Body {
    return this.role === "keyed" ? keyedBody(this.scope) : timedBody(this.scope);
  }

  private kinds({ kinds }: Body): readonly Kind[] {
    return kinds ?? (this.role === "loose" ? ["table", "table", "clocked table", "partition"] : timedKinds);
  }

  private kind(body: Body): Kind {
    return this.scope.dice.pick(...this.kinds(body));
  }

  private grain(): string {
    const { dice, calendar } = this.scope;
    return dice.pick(calendar.unit, calendar.unit, ...calendar.grains);
  }
}

export function randomDrafts(dice: Dice, calendar: Calendar): Draft[] {
  const names = { timed: ["payments", "events"], loose: [], keyed: ["labels", "seeds.rates"] };
  return Array.from({ length: dice.between(2, 5) }, (_, index) => {
    const role = dice.weighted<Role>([6, () => "timed"], [1, () => "loose"], [index > 0 ? 3 : 1, () => "keyed"]);
    const self = `m${index + 1}`;
    const draft = new Draft({ dice, calendar, self, ...structuredClone(names) }, role);
    names[role].push(self);
    return draft;
  });
}
