import { existsSync } from "node:fs";
import { join } from "node:path";
import { usageError } from "../core/diagnostic.js";
import type { Project } from "../core/model/project.js";
import type { ReadOptions } from "../core/model/reader.js";

type Reader = (options: ReadOptions) => Promise<Project>;

// An ingot.yml may stand beside another tool's project file to give it targets, so native comes last.
const formats: readonly { readonly markers: readonly string[]; readonly load: () => Promise<Reader> }[] = [
  { markers: ["dbt_project.yml"], load: async () => (await import("./dbt/read.js")).readDbtProject },
  { markers: ["pb_project.yaml"], load: async () => (await import("./profiles/read.js")).readProfilesProject },
  {
    markers: ["pipeline.yml", "pipeline.yaml", ".bruin.yml", ".bruin.yaml"],
    load: async () => (await import("./bruin/read.js")).readBruinProject,
  },
  {
    markers: ["ingot.yml", "ingot.yaml", "smelt.yml", "smelt.yaml"],
    load: async () => (await import("./native/read.js")).readNativeProject,
  },
];

const formatOf = (folder: string): (typeof formats)[number] | undefined =>
  formats.find(({ markers }) => markers.some((marker) => existsSync(join(folder, marker))));

/** The name of the file that makes this folder a project. */
export const projectFileIn = (folder: string): string | undefined =>
  formatOf(folder)?.markers.find((marker) => existsSync(join(folder, marker)));

export const isProjectRoot = (folder: string): boolean => formatOf(folder) !== undefined;

export async function readProject(options: ReadOptions): Promise<Project> {
  const format = formatOf(options.root);
  if (!format) {
    throw usageError({
      code: "no-project",
      message: `There is no ingot.yml, smelt.yml, dbt_project.yml, pipeline.yml or pb_project.yaml in ${options.root}.`,
      help: "Name the project's folder with --project-dir, or start one with `ingot init`.",
    });
  }
  return (await format.load())(options);
}
