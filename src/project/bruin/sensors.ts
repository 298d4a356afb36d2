/** Assets that hold back their readers until a query is true, or a table is there. */
import { setTimeout as sleep } from "node:timers/promises";
import { failure, usageError } from "../../core/diagnostic.js";
import type { Rendered, WorkContext } from "../../core/model/body.js";
import type { Target } from "../../core/model/target.js";
import { badSettings } from "../findings.js";
import { own, spliced } from "../jinja/index.js";
import { readTableName } from "../names.js";
import type { Asset } from "./pipeline.js";
import { type Run, renderSetting } from "./render.js";

const millisIn: Readonly<Record<string, number>> = { ns: 1e-6, ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };

/** A parameter in milliseconds. `unit` is that of a bare number, where one is allowed. */
function duration(asset: Asset, key: string, usual: string, unit = ""): { millis: number; text: string } {
  const text = String(asset.settings.parameters?.[key] ?? usual).trim();
  const [, count, suffix] = /^(\d+)([a-z]*)$/.exec(text) ?? [];
  const size = own(millisIn, suffix || unit);
  if (count !== undefined && size !== undefined) return { millis: Number(count) * size, text };
  throw usageError({
    code: "bad-value",
    message: `"${text}" is no ${key}.`,
    help: unit
      ? "Write a whole number of seconds."
      : "Write a whole number and one of ns, ms, s, m, h and d, such as 90m.",
    span: asset.placeOf("parameters", key).span,
  });
}

/** No row, NULL, false and 0 all say "not yet". */
async function isTrue({ name, span }: Asset, sql: string, context: WorkContext): Promise<boolean> {
  const { rows } = await context.query(sql);
  const [[value = null, ...others] = []] = rows;
  const number = value === "true" ? 1 : value === "false" ? 0 : Number(value);
  if (rows.length <= 1 && others.length === 0 && !Number.isNaN(number)) return number >= 1;
  throw failure({
    code: "bad-sensor",
    message: `The query of the sensor ${name} does not give one boolean or number.`,
    help: "Write it as SELECT count(*) > 0 FROM ...",
    span,
  });
}

/** What `render` gives for a sensor of this kind. Mistakes in its settings are thrown at once. */
export function sensorOf(run: Run, target: Target, asset: Asset, kind: "query" | "table"): () => Rendered {
  const { name, span, settings } = asset;
  if (settings.parameters?.[kind] === undefined)
    throw badSettings(span, `The sensor ${name} names no ${kind}.`, `Add parameters: {${kind}: ...}.`);
  const pause = duration(asset, "poke_interval", "30", "s").millis;
  const given = duration(asset, "timeout", "24h");
  const timeout = given.millis > 0 ? given : { millis: 864e5, text: "24h" };
  const { sensorMode = "once" } = run.options;
  const place = asset.placeOf("parameters", kind).span;
  const unmet = (): Error =>
    failure({
      code: "sensor-unmet",
      message: `The sensor ${name} ${sensorMode === "wait" ? `timed out after ${timeout.text}` : "is not met"}: its ${kind} is not ${kind === "query" ? "true" : "there"}.`,
      help:
        sensorMode === "wait"
          ? "Run again later, or raise its timeout."
          : "Run again later, or with --sensor-mode wait.",
      span: place,
    });

  async function watch(text: string, context: WorkContext): Promise<undefined> {
    if (sensorMode === "skip") return;
    if (context.isDryRun)
      return void context.note(`A run goes on only if this ${kind} is ${kind === "query" ? "true" : "there"}: ${text}`);
    const isMet = async (): Promise<boolean> =>
      kind === "query"
        ? isTrue(asset, text, context)
        : (await context.describe(readTableName(text, place, target.schema))) !== undefined;
    const deadline = Date.now() + timeout.millis;
    while (!(await isMet())) {
      const left = deadline - Date.now();
      if (sensorMode !== "wait" || left <= 0) throw unmet();
      context.note(`not met yet; the next look is in ${Math.ceil(Math.min(pause, left) / 1000)}s`);
      const { signal } = context;
      // Whoever is to bring the data may need the database's file.
      await context.unlocked("shared", () => sleep(Math.min(pause, left), undefined, { signal }).catch(() => {}));
      signal?.throwIfAborted();
    }
  }

  return () => {
    const text = renderSetting(run, asset, "parameters", kind).trim();
    return {
      sql: spliced(place, [kind === "query" ? text : `FROM ${text}`]),
      perform: (context) => watch(text, context),
    };
  };
}
