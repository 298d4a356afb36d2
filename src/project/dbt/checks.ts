/** Data tests and the constraints of contracts, as checks. */
import type { Check } from "../../core/model/assertions.js";
import { spliced, str, withReplay } from "../jinja/index.js";
import { textAt } from "./config.js";
import type { Entry } from "./entry.js";
import type { Manifest } from "./manifest.js";
import { hasContract } from "./nodes.js";
import { Relation } from "./relation.js";
import { columnsOf, type Resource, tagsOf } from "./resource.js";
import { renderQuery } from "./template.js";

function checkOf(manifest: Manifest, test: Resource): Check {
  const { name, span, config } = test;
  const limit = textAt(config, "limit");
  return {
    name,
    span,
    severity: textAt(config, "severity")?.toLowerCase() === "warn" ? "warn" : "error",
    errorIf: textAt(config, "error_if"),
    warnIf: textAt(config, "warn_if"),
    failureCount: textAt(config, "fail_calc"),
    tags: tagsOf(test),
    rule: {
      kind: "no-rows",
      body: {
        kind: "template",
        dependsOn: manifest.dependsOn(test),
        render: (context) =>
          withReplay((wait) => {
            const sql = renderQuery(manifest, test, { connection: { context, wait } });
            return {
              sql: limit === undefined ? sql : spliced(span, ["select * from (\n", sql, `\n) as _test limit ${limit}`]),
            };
          }),
      },
    },
  };
}

function constraintChecks(subject: Resource): Check[] {
  if (!hasContract(subject) || textAt(subject.config, "materialized") === "view") return [];
  const table = str(new Relation(subject.location));
  const checksOf = (entry: Entry, columns: readonly string[]): Check[] => {
    const type = entry.need("type");
    const keys = columns.join(", ");
    const nulls = `select * from ${table} where ${columns.map((name) => `${name} is null`).join(" or ")}`;
    const repeats = `select ${keys} from ${table} where ${columns.map((name) => `${name} is not null`).join(" and ")} group by ${keys} having count(*) > 1`;
    const broken = `select * from ${table} where not (${entry.at("expression").text})`;
    const queries = new Map(
      Object.entries({ not_null: [nulls], unique: [repeats], primary_key: [nulls, repeats], check: [broken] }),
    );
    return (queries.get(type) ?? []).map((sql) => ({
      name: [sql === nulls ? "not_null" : type, "constraint", subject.name, ...columns].join("_"),
      span: entry.span,
      severity: "error",
      isConstraint: true,
      rule: {
        kind: "no-rows",
        body: {
          kind: "template",
          dependsOn: [subject.name],
          render: async () => ({ sql: spliced(entry.span, [sql]) }),
        },
      },
    }));
  };
  return [
    ...columnsOf(subject).flatMap((column) =>
      column
        .at("constraints")
        .items()
        .flatMap((entry) => checksOf(entry, [column.need("name")])),
    ),
    ...subject.properties.flatMap((model) =>
      model
        .at("constraints")
        .items()
        .flatMap((entry) =>
          checksOf(
            entry,
            entry
              .at("columns")
              .items()
              .map(({ value }) => str(value)),
          ),
        ),
    ),
  ];
}

export const checksOf = (manifest: Manifest): Check[] => [
  ...manifest.nodes.flatMap((each) => (each.kind === "test" ? checkOf(manifest, each) : [])),
  ...manifest.resources.flatMap(constraintChecks),
];
