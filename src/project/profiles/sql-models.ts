/** `sql_template` models, and the `this.DeRef()` through which they read. */
import { type Span, textOf } from "../../core/diagnostic.js";
import { digest } from "../../core/fingerprint.js";
import type { Checkpointed, Timeline, Watermarks } from "../../core/model/derivation.js";
import type { Model } from "../../core/model/project.js";
import { significant } from "../../core/syntax/tokens.js";
import { isSymbol, isWord, quoted, textLiteral } from "../../core/token.js";
import {
  type Callable,
  type HostObject,
  hostObject,
  iterate,
  spliced,
  str,
  TemplateFault,
  truthy,
} from "../jinja/index.js";
import { type SqlModelSpec, textAt } from "./declarations.js";
import { DELTA, findHolder, type Holder, holderAt, modelOf, type Reading, relationOf } from "./holders.js";
import { emptyOutput, NO_PREVIOUS, withoutAbsentBlocks } from "./previous-output.js";
import { addressOf, type Rule, rewrite, type Sql, sql, tokensOf } from "./sql.js";
import { render } from "./template.js";
import { toDuckDb } from "./warehouse-sql.js";

interface Step {
  readonly marks?: Watermarks;
  /** Present when there is a previous output. */
  readonly baseline?: Watermarks | undefined;
}

interface Expansion {
  readonly sql: Span;
  readonly reads: ReadonlySet<Holder>;
  readonly deltas: ReadonlySet<Holder>;
  readonly readsPrevious: boolean;
}

/** A material is true when it is enabled. */
function material(enabled: boolean, text: () => string, more: Readonly<Record<string, Callable>> = {}): HostObject {
  const attributes = { IsEnabled: () => enabled, IsNil: () => !enabled, Except: () => !enabled, ...more };
  return hostObject("material", attributes, { text, key: Number(enabled) });
}

/** Rows without a time belong to the first build. */
function markFilters({ name, kind, time }: Holder, { marks, baseline }: Step, isDelta: boolean): Sql[] {
  const key = `${kind}/${name}`;
  if (!time || marks?.[key] === undefined) return [];
  const literal = (mark: string | null | undefined): string =>
    `CAST(${mark ? textLiteral(mark) : "NULL"} AS TIMESTAMP)`;
  const upTo = sql`${time} <= ${literal(marks[key])}`;
  if (!isDelta || !baseline) return [sql`${time} IS NULL OR ${upTo}`];
  return baseline[key] ? [upTo, sql`${time} > ${literal(baseline[key])}`] : [upTo];
}

async function expand(
  reading: Reading,
  holders: readonly Holder[],
  spec: SqlModelSpec,
  step: Step,
): Promise<Expansion> {
  const [reads, deltas] = [new Set<Holder>(), new Set<Holder>()];
  const relations = new Map<string, Sql>();
  let readsPrevious = false;

  // A relation is printed as a name, since it may also qualify a column.
  function placeholder(relation: Sql): string {
    const name = `_ingot_ref_${relations.size + 1}`;
    relations.set(name, relation);
    return name;
  }

  function previous(): HostObject {
    readsPrevious = true;
    const name = step.baseline ? placeholder([addressOf(spec.name)]) : NO_PREVIOUS;
    return material(step.baseline !== undefined, () => name, { DeRef: deRef });
  }

  const deRef: Callable = ([path], keywords) => {
    const written = str(path);
    const absent = (problem: string): HostObject =>
      material(false, () => {
        throw new TemplateFault(problem, "Branch on its IsEnabled().");
      });
    if (written !== "" && keywords.get("dependency") === "optional" && !findHolder(holders, written))
      return absent(`${written} is no input or model that ingot builds.`);
    const holder = written === "" ? undefined : holderAt(holders, written);
    if (!holder || (holder.kind === "models" && holder.name === spec.name)) return previous();
    if (truthy(keywords.get("pre_existing"))) return absent(`The previous output of ${written} is not kept.`);
    const isDelta = written.split("/").includes(DELTA);
    if (isDelta && !holder.time)
      throw new TemplateFault(
        `${holder.name} has no delta.`,
        "Give it an occurred_at_col, which tells new rows from old.",
      );
    reads.add(holder);
    if (isDelta) deltas.add(holder);
    const name = placeholder(relationOf(reading, holder, markFilters(holder, step, isDelta)));
    const isMet = iterate(keywords.get("prereqs")).every(truthy);
    return material(isMet && (!isDelta || step.baseline !== undefined), () => name, { DeRef: deRef });
  };

  const self = hostObject("this", { DeRef: deRef }, { text: () => str(previous()) });
  const rendered = render(reading, textAt(spec.at("single_sql")), (name) => (name === "this" ? self : undefined));
  const tokens = significant(withoutAbsentBlocks(await reading.tokenize(rendered)));
  const qualifiers = new Set(tokens.filter((_, at) => isSymbol(tokens[at + 1], ".")).map(({ text }) => text));
  const inline: Rule = (all, at) => {
    const name = all[at]?.text ?? "";
    const relation = name === NO_PREVIOUS ? emptyOutput(all) : relations.get(name);
    if (!relation || isSymbol(all[at + 1], ".")) return undefined;
    const needsName = qualifiers.has(name) && !isWord(all[at + 1], "as");
    return { sql: needsName ? sql`${relation} AS ${name}` : relation, next: at + 1 };
  };
  const text = rewrite(await tokensOf(reading.tokenize, spec.span, toDuckDb(tokens)), inline);
  return { sql: spliced(spec.at("single_sql").keySpan, text), reads, deltas, readsPrevious };
}

function timelineOf(reading: Reading, holder: Holder, asDelta: boolean): Timeline[] {
  const { kind, name, time, span } = holder;
  if (!time || !(asDelta || holder.appendOnly)) return [];
  const rows = spliced(
    span,
    sql`SELECT *, ${time} AS _ingot_time FROM ${relationOf(reading, holder)} AS ${quoted(name)}`,
  );
  // A model's rows also change with its SQL, whatever its contract says.
  return [{ name: `${kind}/${name}`, rows, asDelta, appendOnly: holder.appendOnly && kind === "inputs" }];
}

async function checkpointed(reading: Reading, holders: readonly Holder[], spec: SqlModelSpec): Promise<Checkpointed> {
  const timeless: Reading = { ...reading, times: { begin: reading.times.begin, now: 0 } };
  const branches = [await expand(timeless, holders, spec, {}), await expand(timeless, holders, spec, { baseline: {} })];
  const isDelta = (holder: Holder): boolean => branches.some(({ deltas }) => deltas.has(holder));
  const read = new Set(branches.flatMap(({ reads }) => [...reads]));
  return {
    kind: "checkpointed",
    version: digest(branches.map((branch) => textOf(branch.sql))),
    timelines: [...read].flatMap((holder) => timelineOf(reading, holder, isDelta(holder))),
    increment: (await expand(reading, holders, spec, { baseline: {} })).sql,
    render: async (marks, baseline) => (await expand(reading, holders, spec, { marks, baseline })).sql,
  };
}

export interface SqlModel {
  readonly model: Model;
  readonly reads: ReadonlySet<Holder>;
}

export async function sqlModelOf(reading: Reading, holders: readonly Holder[], spec: SqlModelSpec): Promise<SqlModel> {
  const { sql: text, reads, deltas, readsPrevious } = await expand(reading, holders, spec, {});
  const derivation = readsPrevious || deltas.size > 0 ? await checkpointed(reading, holders, spec) : undefined;
  const kind = derivation ? "table" : (spec.materialization?.output_type ?? "table");
  const clock = kind === "table" ? holderAt(holders, `models/${spec.name}`).clock : undefined;
  const model = modelOf(reading, spec.name, spec.span, { kind }, [text]);
  return { model: { ...model, derivation, clock, description: spec.description }, reads };
}
