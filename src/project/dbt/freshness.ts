/** A source's `freshness`, `loaded_at_field` and `loaded_at_query`, as a rule of ingot's project. */

import { failure, type Span } from "../../core/diagnostic.js";
import { type Interval, parseInterval } from "../../core/interval.js";
import type { Freshness } from "../../core/model/freshness.js";
import type { ProjectNode } from "../../core/model/project.js";
import { type Environment, renderTemplate, spliced, str, withReplay } from "../jinja/index.js";
import { templateAt } from "./builtins.js";
import { badSetting, textAt, unsupported } from "./config.js";
import { fieldsIn } from "./fields.js";
import type { Manifest } from "./manifest.js";
import { evaluateAt } from "./parse.js";
import type { Resource } from "./resource.js";
import { runningEnvironment } from "./template.js";

function limitOf({ config, span }: Resource, key: string): Interval | undefined {
  const { count = null, period = null } = fieldsIn(fieldsIn(config.get("freshness")?.value)[key]);
  if (count === null && period === null) return undefined;
  const limit = /^(minute|hour|day)$/.test(str(period)) ? parseInterval(`${str(count)} ${str(period)}`) : undefined;
  if (limit) return limit;
  throw badSetting(
    config,
    "freshness",
    span,
    `limits such as {${key}: {count: 12, period: hour}}, in minutes, hours or days`,
  );
}

const collectors = ["collect_freshness", "collect_freshness_custom_sql"].flatMap((name) =>
  ["", "default__", "duckdb__"].map((prefix) => prefix + name),
);

function newestQuery({ site }: Manifest, source: Resource, environment: Environment): Span {
  const { config, span } = source;
  const [collector] = collectors.flatMap((name) => site.macros.find(site.root.name, name) ?? []);
  if (collector)
    throw failure(
      unsupported("a macro that collects freshness", collector.span, "Give the sources a loaded_at_query."),
    );
  const table = evaluateAt("source(within, name)", span, environment, {
    within: source.source ?? "",
    name: source.declared,
  });
  const [field, query] = [textAt(config, "loaded_at_field"), textAt(config, "loaded_at_query")];
  if (query !== undefined) {
    const lookUp: Environment["lookUp"] = (name) => (name === "this" ? table : environment.lookUp(name));
    return spliced(span, [renderTemplate(templateAt(query, span), { ...environment, lookUp })]);
  }
  if (field === undefined) throw badSetting(config, "loaded_at_field", span, "the column that says when a row landed");
  const filter = str(fieldsIn(config.get("freshness")?.value).filter ?? "");
  return spliced(span, [`select max(${field}\n) as loaded_at from ${str(table)}${filter && ` where ${filter}`}`]);
}

function freshnessRule(manifest: Manifest, source: Resource): Freshness | undefined {
  const [warnAfter, errorAfter] = [limitOf(source, "warn_after"), limitOf(source, "error_after")];
  if (!warnAfter && !errorAfter) return undefined;
  return {
    ...{ span: source.span, warnAfter, errorAfter },
    loadedAt: {
      kind: "template",
      dependsOn: [source.name],
      render: (context) =>
        withReplay((wait) => ({
          sql: newestQuery(manifest, source, runningEnvironment(manifest, source, { connection: { context, wait } })),
        })),
    },
  };
}

export function withFreshness(manifest: Manifest, nodes: readonly ProjectNode[]): ProjectNode[] {
  const sources = manifest.resources.filter(({ kind }) => kind === "source");
  const rules = new Map(sources.map((source) => [source.name, freshnessRule(manifest, source)]));
  return nodes.map((node) => (node.kind === "source" ? { ...node, freshness: rules.get(node.name) } : node));
}
