/** Data tests and the constraints of contracts, as checks. */

import type { Check } from "../../core/model/assertions.js";
import { spliced, withReplay } from "../jinja/index.js";
import { badSetting, textAt } from "./config.js";
import { constraintChecks } from "./constraints.js";
import type { Manifest } from "./manifest.js";
import { storedAs } from "./node.js";
import { cannotReplace } from "./overrides.js";
import { tableAt } from "./relation.js";
import { type Resource, tagsOf } from "./resource.js";
import { renderQuery } from "./template.js";

function storageOf({ site }: Manifest, test: Resource): Check["storedIn"] {
  const { config, span, location } = test;
  const kind = storedAs(test) ?? (site.flags.storeFailures ? "table" : "ephemeral");
  if (!["table", "view", "ephemeral"].includes(kind))
    throw badSetting(config, "store_failures_as", span, "table, view or ephemeral");
  return kind === "ephemeral"
    ? undefined
    : { table: tableAt(location, site.profile.home ?? ""), isView: kind === "view" };
}

/** The macros by which dbt judges a test. ingot does that itself, so it cannot follow a project's own. */
const judges = {
  test: ["materialization_test_duckdb", "materialization_test_default", "get_test_sql", "should_store_failures"],
  unit_test: ["materialization_unit_duckdb", "materialization_unit_default", "get_unit_test_sql"],
};

export function refuseOwnJudge({ site }: Manifest, test: Resource): void {
  const isStrict = site.flags.isOn("require_explicit_package_overrides_for_builtin_materializations");
  for (const name of judges[test.kind === "test" ? "test" : "unit_test"]) {
    const owners = !isStrict && name.startsWith("materialization") ? site.packages : [site.root];
    for (const { name: from } of owners) {
      const [block] = ["", "duckdb__", "default__"].flatMap((prefix) => site.macros.find(from, prefix + name) ?? []);
      if (block) throw cannotReplace({ from, name, block }, test, "tests");
    }
  }
}

function checkOf(manifest: Manifest, test: Resource): Check {
  const { name, span, config } = test;
  const limit = textAt(config, "limit");
  const severity = textAt(config, "severity")?.toLowerCase() ?? "error";
  if (severity !== "warn" && severity !== "error") throw badSetting(config, "severity", span, "warn or error");
  return {
    name,
    span,
    severity,
    failsOnWarning: manifest.site.flags.onWarning("LogTestResult") === "error",
    storedIn: storageOf(manifest, test),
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
            refuseOwnJudge(manifest, test);
            const sql = renderQuery(manifest, test, { connection: { context, wait } });
            return {
              sql: limit === undefined ? sql : spliced(span, ["select * from (\n", sql, `\n) as _test limit ${limit}`]),
            };
          }),
      },
    },
  };
}

export const checksOf = (manifest: Manifest): Check[] => [
  ...manifest.nodes.flatMap((each) => (each.kind === "test" ? checkOf(manifest, each) : [])),
  ...manifest.resources.flatMap((each) => constraintChecks(manifest, each)),
];
