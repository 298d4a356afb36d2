/** An asset's SQL, hooks and checks as templates over the run's interval. */

import { type Diagnostic, failure, type Span, textOf, usageError } from "../../core/diagnostic.js";
import type { RenderContext, Rendered, Template } from "../../core/model/body.js";
import type { ReadOptions } from "../../core/model/reader.js";
import type { TableName } from "../../core/relation.js";
import {
  type Environment,
  macroOf,
  own,
  type ParsedTemplate,
  parseTemplate,
  renderSpan,
  renderTemplate,
  spliced,
  strftime,
  toValue,
} from "../jinja/index.js";
import { keysOf, type YamlPath } from "../yaml.js";
import { allOfHistory, dateFilters, dateVariables, microsOf, modified, parseTime, type RunInterval } from "./dates.js";
import { helpers } from "./helpers.js";
import type { Asset } from "./pipeline.js";

export interface Run {
  readonly options: ReadOptions;
  readonly interval: RunInterval;
}

/** What one rendering sees. */
interface Occasion {
  readonly interval: RunInterval;
  readonly fullRefresh: boolean;
}

export const isRestricted = ({ settings }: Asset): boolean =>
  settings.full_refresh_restricted ?? settings.refresh_restricted ?? false;

/** A table that every run replaces has no history but the run's own interval. */
const isIncremental = ({ settings }: Asset): boolean =>
  !["create+replace", "truncate+insert"].includes(settings.materialization?.strategy ?? "create+replace");

/** The names that are plain text. Python gets them too. */
function textsOf({ options }: Run, asset: Asset, { interval }: Occasion): Record<string, string> {
  const now = microsOf(options.startedAt);
  return {
    ...dateVariables("start", interval.start),
    ...dateVariables("end", interval.end),
    ...dateVariables("execution", now),
    this: asset.name,
    pipeline: asset.pipeline.name,
    run_id: strftime(now, "%Y_%m_%d_%H_%M_%S"),
    commit_hash: options.env.BRUIN_COMMIT_HASH ?? "",
    schema_prefix: "",
  };
}

function environmentOf(run: Run, asset: Asset, occasion: Occasion): Environment {
  const names = {
    ...textsOf(run, asset, occasion),
    full_refresh: occasion.fullRefresh,
    bruin: helpers,
    var: toValue(asset.pipeline.variables),
    variant: asset.pipeline.variant ?? "",
  };
  const environment: Environment = {
    filters: dateFilters,
    undefinedValues: "strict",
    lookUp(name) {
      const macro = asset.pipeline.macros.get(name);
      return macro ? macroOf(macro, environment) : own(names, name);
    },
  };
  return environment;
}

/** A setting's text as a template, all of which counts as written where the setting starts. */
function settingTemplate(asset: Asset, ...path: YamlPath): ParsedTemplate {
  const { value, span } = asset.placeOf(...path);
  return parseTemplate(spliced(span, [String(value ?? "")]));
}

function modifiedInterval(run: Run, asset: Asset): RunInterval {
  const environment = environmentOf(run, asset, { interval: run.interval, fullRefresh: false });
  const moved = (end: keyof RunInterval): bigint => {
    const modifier = renderTemplate(settingTemplate(asset, "interval_modifiers", end), environment).trim();
    const time = modified(run.interval[end], modifier);
    if (time !== undefined) return time;
    throw usageError({
      code: "bad-value",
      message: `"${modifier}" is not an interval modifier.`,
      help: "Write a whole number and one of ns, ms, s, m, h, d and M, such as -2d.",
      span: asset.placeOf("interval_modifiers", end).span,
    });
  };
  return { start: moved("start"), end: moved("end") };
}

/** Where a full refresh starts, if the command line or the pipeline says. */
const startOfHistory = ({ options, interval }: Run, { settings }: Asset): bigint | undefined =>
  (options.window ?? options.interval?.start) === undefined ? parseTime(settings.start_date ?? "") : interval.start;

function occasionOf(
  run: Run,
  asset: Asset,
  context: Pick<RenderContext, "fullRefresh" | "wholeHistory" | "batch" | "modifiesInterval">,
): Occasion {
  if (context.wholeHistory && isIncremental(asset)) return { interval: allOfHistory, fullRefresh: true };
  const fullRefresh = context.fullRefresh && !isRestricted(asset);
  if (context.batch) {
    const interval = { start: microsOf(context.batch.start), end: microsOf(context.batch.end) - 1n };
    return {
      fullRefresh,
      interval: context.modifiesInterval ? modifiedInterval({ ...run, interval }, asset) : interval,
    };
  }
  if (fullRefresh)
    return { fullRefresh, interval: { ...run.interval, start: startOfHistory(run, asset) ?? run.interval.start } };
  return { fullRefresh, interval: run.options.applyIntervalModifiers ? modifiedInterval(run, asset) : run.interval };
}

/** A setting that may hold Jinja, as it reads in this run. */
export const renderSetting = (run: Run, asset: Asset, ...path: YamlPath): string =>
  renderTemplate(settingTemplate(asset, ...path), environmentOf(run, asset, occasionOf(run, asset, run.options)));

const wouldKeepOnlyYesterday = ({ name, span }: Asset): Error =>
  failure({
    code: "no-start-date",
    span,
    message: `A full refresh of ${name} with no start would replace its table by yesterday's rows alone.`,
    help: "Give --start-date, or set start_date in pipeline.yml.",
  });

/** The environment variables of a Python asset. */
export async function runVariables(
  run: Run,
  asset: Asset,
  table: TableName,
  context: RenderContext,
): Promise<Record<string, string>> {
  const { name, pipeline, settings, python } = asset;
  const occasion = occasionOf(run, asset, context);
  const lacksStart = occasion.fullRefresh && isIncremental(asset) && startOfHistory(run, asset) === undefined;
  if (
    lacksStart &&
    /BRUIN_START_|\.start_(date|timestamp)/.test(python?.file.text ?? "") &&
    (await context.describe(table))
  )
    throw wouldKeepOnlyYesterday(asset);
  const schemas = keysOf(pipeline.yaml.at("variables")).map((key) => [key, pipeline.yaml.at("variables", key).value]);
  const values = {
    ...textsOf(run, asset, occasion),
    asset: name,
    full_refresh: occasion.fullRefresh ? "1" : "",
    vars: JSON.stringify(pipeline.variables),
    vars_schema: JSON.stringify(Object.fromEntries(schemas)),
    ...(settings.connection !== undefined && { connection: settings.connection }),
  };
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [`BRUIN_${key.toUpperCase()}`, value]));
}

const endsAtMidnight = (asset: Asset, end: string): Diagnostic => ({
  code: "bare-end-date",
  span: asset.placeOf("materialization", "time_granularity").span,
  model: asset.name,
  message: `The interval ends at the midnight that starts ${end}, so ${asset.name} gets no later row of that day.`,
  help: `To include the day, write --end-date ${end}T23:59:59.999999.`,
});

export function assetTemplate(
  run: Run,
  asset: Asset,
  table: TableName,
  sql: Span,
  dependsOn: readonly string[],
): Template {
  const { hooks, materialization } = asset.settings;
  const hasHooks = Boolean(hooks?.pre?.length || hooks?.post?.length);
  const bound = materialization?.time_granularity === "date" ? "%F 00:00:00" : "%F %T.%f";
  return {
    kind: "template",
    dependsOn,
    async render(context): Promise<Rendered> {
      const occasion = occasionOf(run, asset, context);
      const environment = environmentOf(run, asset, occasion);
      const renderFor = (which: Occasion): Span =>
        renderSpan(parseTemplate(sql), environmentOf(run, asset, which), sql.file.path);
      const rendered = renderFor(occasion);
      if (isIncremental(asset) && !context.wholeHistory && !context.batch) {
        const end = run.options.interval?.end?.trim() ?? "";
        if (materialization?.time_granularity === "timestamp" && /^[\d-]+$/.test(end))
          context.warn(endsAtMidnight(asset, end));
        const lacksStart = occasion.fullRefresh && startOfHistory(run, asset) === undefined;
        const fromTheStart = { ...occasion, interval: { ...occasion.interval, start: allOfHistory.start } };
        if (lacksStart && textOf(rendered) !== textOf(renderFor(fromTheStart)) && (await context.describe(table)))
          throw wouldKeepOnlyYesterday(asset);
      }
      const hook = (when: "pre" | "post"): string[] =>
        (hooks?.[when] ?? []).map((_, at) =>
          renderTemplate(settingTemplate(asset, "hooks", when, at, "query"), environment),
        );
      return {
        sql: rendered,
        hooks: hasHooks
          ? async (when) => (when === "before" ? hook("pre") : when === "after" ? hook("post") : [])
          : undefined,
        interval: { low: strftime(occasion.interval.start, bound), high: strftime(occasion.interval.end, bound) },
      };
    },
  };
}

/** A check looks at the run's own interval, whoever asks for it. */
export const checkTemplate = (run: Run, asset: Asset, index: number): Template => ({
  kind: "template",
  dependsOn: [asset.name],
  async render({ fullRefresh }) {
    const environment = environmentOf(run, asset, occasionOf(run, asset, { fullRefresh }));
    return {
      sql: renderSpan(settingTemplate(asset, "custom_checks", index, "query"), environment, asset.span.file.path),
    };
  },
});
