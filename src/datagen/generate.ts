import { dirname } from "node:path";
import { readYaml, validate } from "../project/yaml.js";
import { configSchema } from "./config.js";
import { type DatasetPlan, planDatasets } from "./plan.js";
import { type WriteOptions, writeDatasets } from "./write.js";

export interface GenerateOptions extends Omit<WriteOptions, "root"> {
  /** The absolute path of a datagen.yaml. Outputs are relative to its folder. */
  readonly config: string;
  readonly seed?: number | undefined;
  readonly scaleFactor?: number | undefined;
}

export async function generateFeeds({
  config,
  seed,
  scaleFactor,
  ...options
}: GenerateOptions): Promise<DatasetPlan[]> {
  const root = dirname(config);
  const yaml = readYaml({ root }, config);
  const written = validate(configSchema, yaml);
  const plans = planDatasets(
    { ...written, seed: seed ?? written.seed, scale_factor: scaleFactor ?? written.scale_factor },
    yaml,
  );
  await writeDatasets(plans, { ...options, root });
  return plans;
}
