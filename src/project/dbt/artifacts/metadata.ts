/** The head of each of dbt's files. */
import type { Instant } from "../../../core/time.js";
import { str } from "../../jinja/index.js";
import type { JsonObject } from "../fields.js";
import type { Site } from "../site.js";

/** With microseconds, which some readers insist on. */
export const timeText = (time: Instant): string => new Date(time).toISOString().replace("Z", "000Z");

const CUSTOM = "DBT_ENV_CUSTOM_ENV_";

/** `schema` is such as `manifest/v12`. */
export const metadataOf = ({ names, options }: Site, schema: string): JsonObject => ({
  dbt_schema_version: `https://schemas.getdbt.com/dbt/${schema}.json`,
  dbt_version: str(names.dbt_version),
  generated_at: timeText(Date.now()),
  invocation_id: str(names.invocation_id),
  invocation_started_at: timeText(options.startedAt),
  env: Object.fromEntries(
    Object.entries(options.env).flatMap(([name, value]) =>
      name.startsWith(CUSTOM) ? [[name.slice(CUSTOM.length), value]] : [],
    ),
  ),
});

export const elapsedSeconds = ({ options }: Site): number => Math.max(0, Date.now() - options.startedAt) / 1000;
