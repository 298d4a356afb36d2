/** An asset's column checks and custom checks. */
import type { Check, ColumnRule } from "../../core/model/assertions.js";
import { badSettings, type Findings } from "../findings.js";
import type { Yaml } from "../yaml.js";
import type { Asset } from "./pipeline.js";
import { checkTemplate, type Run } from "./render.js";
import { type Column, checkNames, UNKNOWN_CHECK } from "./schemas.js";

function ruleOf(
  check: Exclude<Column["checks"][number], { name: typeof UNKNOWN_CHECK }>,
  { foreign_key: foreignKey }: Column,
  place: Yaml,
): ColumnRule {
  switch (check.name) {
    case "not_null":
      return { kind: "not-null" };
    case "non_negative":
      return { kind: "non-negative" };
    case "min":
    case "max":
      return { kind: check.name, value: check.value };
    case "accepted_values":
      return { kind: "accepted-values", values: check.value, asText: true };
    case "pattern":
      return { kind: "pattern", regex: check.value };
    case "relationships":
      if (foreignKey) return { kind: "relationships", to: foreignKey.table, field: foreignKey.column };
      throw badSettings(place.span, "This check needs a foreign key.", "Give the column foreign_key: {table, column}.");
    default:
      return { kind: check.name };
  }
}

export function checksOf(run: Run, asset: Asset, findings: Findings): Check[] {
  const { columns = [], custom_checks: custom = [], tags } = asset.settings;
  const common = (name: string, place: Yaml, blocking: boolean): Omit<Check, "rule"> => ({
    name: `${asset.name}.${name}`,
    span: place.span,
    severity: blocking ? "error" : "warn",
    tags,
  });
  const onColumns = columns.flatMap((column, index) =>
    column.checks.flatMap((check, at): Check | [] => {
      const place = asset.placeOf("columns", index, "checks", at, "name");
      if (check.name === UNKNOWN_CHECK) {
        const message = `There is no check named ${place.value}, so it is left out.`;
        findings.warn({ code: "left-out", message, help: `Use one of ${checkNames.join(", ")}.`, span: place.span });
        return [];
      }
      return {
        ...common(`${column.name}.${check.name}`, place, check.blocking),
        rule: { kind: "column", node: asset.name, column: column.name, rule: ruleOf(check, column, place) },
      };
    }),
  );
  const queries = custom.map(
    ({ name, value, count, blocking }, index): Check => ({
      ...common(name, asset.placeOf("custom_checks", index, "name"), blocking),
      rule: {
        kind: count === undefined ? "value" : "row-count",
        body: checkTemplate(run, asset, index),
        expected: String(count ?? value),
      },
    }),
  );
  if (asset.settings.unit_tests) {
    const { keySpan: span } = asset.placeOf("unit_tests");
    const help = "Run them with `bruin unit-test`. The asset and its checks are not affected.";
    findings.warn({ code: "unsupported-feature", message: "ingot does not support Bruin's unit tests.", help, span });
  }
  return [...onColumns, ...queries];
}
