/** The constraints of an enforced contract, as checks that new rows pass before they are published. */

import { failure, usageError } from "../../core/diagnostic.js";
import type { Check } from "../../core/model/assertions.js";
import type { Template } from "../../core/model/body.js";
import { quoted } from "../../core/token.js";
import { spliced, str, truthy, withReplay } from "../jinja/index.js";
import { textAt, unsupported } from "./config.js";
import type { Entry } from "./entry.js";
import { textsOf } from "./fields.js";
import type { Manifest } from "./manifest.js";
import { modelConstraints } from "./node.js";
import { hasContract } from "./nodes.js";
import { evaluateAt, referencesIn } from "./parse.js";

import { Relation } from "./relation.js";
import { columnsOf, type Resource } from "./resource.js";
import type { Site } from "./site.js";
import { runningEnvironment } from "./template.js";

interface Constraint {
  readonly entry: Entry;
  /** As SQL. */
  readonly columns: readonly string[];
}

function constraintsOf(model: Resource): Constraint[] {
  const ofColumn = (column: Entry): Constraint[] => {
    const name = truthy(column.at("quote").value) ? quoted(column.need("name")) : column.need("name");
    return column
      .at("constraints")
      .items()
      .map((entry) => ({ entry, columns: [name] }));
  };
  return [
    ...columnsOf(model).flatMap(ofColumn),
    ...modelConstraints(model).map((entry) => ({ entry, columns: textsOf(entry.at("columns")) })),
  ];
}

/** A model is built after the tables that its foreign keys point to. */
export function withForeignKeys(site: Site, model: Resource): Resource {
  const targets = model.kind === "model" ? constraintsOf(model).flatMap(({ entry }) => entry.at("to").items()) : [];
  if (targets.length === 0) return model;
  const others = referencesIn(site, model, targets).filter(
    ({ kind, name }) => kind !== "ref" || name !== model.declared,
  );
  return { ...model, references: [...model.references, ...others] };
}

const mistake = ({ span }: Entry, message: string, help: string): Error =>
  usageError({ code: "bad-config", message, help, span });

/** The table that a foreign key points to, and its columns. */
function targetOf(entry: Entry, evaluate: (call: Entry) => string): readonly [string, readonly string[]] {
  const columns = textsOf(entry.at("to_columns"));
  if (entry.at("to").text && columns.length > 0) return [evaluate(entry.at("to")), columns];
  const [, table, listed] = /^\s*(.+?)\s*\((.+)\)\s*$/s.exec(entry.at("expression").text ?? "") ?? [];
  if (table && listed) return [table, listed.split(",")];
  throw mistake(
    entry,
    "This foreign key does not name a table and its columns.",
    "Give it `to: ref('...')` and `to_columns: [...]`.",
  );
}

type Rule = (constraint: Constraint, table: string, evaluate: (call: Entry) => string) => string;

const filled = (columns: readonly string[], prefix = ""): string =>
  columns.map((name) => `${prefix}${name} is not null`).join(" and ");

/** Each gives a query of the rows that break it. */
const rules = {
  not_null: ({ columns }, table) => `select * from ${table} where not (${filled(columns)})`,
  unique: ({ columns }, table) =>
    `select ${columns.join(", ")} from ${table} where ${filled(columns)} group by ${columns.join(", ")} having count(*) > 1`,
  check: ({ entry }, table) =>
    `select * from ${table} where not (${entry.need("expression").replace(/^\s*check\b/i, "")}\n)`,
  foreign_key({ entry, columns }, table, evaluate) {
    const [parent, keys] = targetOf(entry, evaluate);
    if (keys.length !== columns.length)
      throw mistake(
        entry,
        "This foreign key and its target differ in their number of columns.",
        "List as many on each side.",
      );
    const match = columns.map((name, at) => `parent.${keys[at]?.trim()} = child.${name}`).join(" and ");
    return `select * from ${table} as child where ${filled(columns, "child.")} and not exists (select 1 from ${parent} as parent where ${match})`;
  },
  custom({ entry }) {
    const help = "Write it as a not_null, unique, primary_key, foreign_key or check constraint.";
    throw failure(unsupported("custom constraints", entry.span, help));
  },
} satisfies Record<string, Rule>;

/** The rules that stand for it, each under the word that its check is named by. */
function rulesOf({ entry, columns }: Constraint): [string, Rule][] {
  const [type, expression = ""] = [entry.need("type"), entry.at("expression").text];
  if (type === "check" || type === "custom") {
    const isCheck = type === "check" || /^\s*check\s*\(.*\)\s*$/is.test(expression);
    return expression ? [[type, isCheck ? rules.check : rules.custom]] : [];
  }
  if (!["not_null", "unique", "primary_key", "foreign_key"].includes(type))
    throw mistake(
      entry,
      `${type} is no type of constraint.`,
      "Choose not_null, unique, primary_key, foreign_key or check.",
    );
  if (columns.length === 0)
    throw mistake(entry, `This ${type} constraint has no columns.`, "Give it `columns: [...]`.");
  if (type === "not_null") return [[type, rules.not_null]];
  if (type === "foreign_key") return [[type, rules.foreign_key]];
  return [...(type === "primary_key" ? [["not_null", rules.not_null] as [string, Rule]] : []), [type, rules.unique]];
}

export function constraintChecks(manifest: Manifest, model: Resource): Check[] {
  if (model.kind !== "model" || !hasContract(model)) return [];
  if (["view", "ephemeral", "table_function"].includes(textAt(model.config, "materialized") ?? "")) return [];
  const names: string[] = [];
  return constraintsOf(model).flatMap((constraint) =>
    rulesOf(constraint).map(([word, rule]): Check => {
      const { span } = constraint.entry;
      const name = [word, "constraint", model.name, ...constraint.columns].join("_");
      names.push(name);
      const count = names.filter((each) => each === name).length;
      const render: Template["render"] = (context) =>
        withReplay((wait) => {
          const table = str(new Relation(model.location));
          const evaluate = (call: Entry): string => {
            const isOwn = referencesIn(manifest.site, model, [call]).some(
              (each) => manifest.find(each, model) === model,
            );
            const environment = runningEnvironment(manifest, model, { connection: { context, wait } });
            return isOwn ? table : str(evaluateAt(`${call.text}.render()`, call.span, environment, {}));
          };
          return { sql: spliced(span, [rule(constraint, table, evaluate)]) };
        });
      return {
        ...{ name: count > 1 ? `${name}_${count}` : name, span, severity: "error", isConstraint: true },
        rule: { kind: "no-rows", body: { kind: "template", dependsOn: [model.name], render } },
      };
    }),
  );
}
