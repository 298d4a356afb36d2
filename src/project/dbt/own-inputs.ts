/** Keeps an `external` model from writing over the files that the project reads. */
import { existsSync, realpathSync } from "node:fs";
import { resolve, sep } from "node:path";
import { globSync } from "tinyglobby";
import { failure } from "../../core/diagnostic.js";
import { levelsPattern, parseGlob, pathsReadBy } from "../../core/glob.js";
import type { Manifest } from "./manifest.js";
import type { Resource } from "./resource.js";

/** The absolute paths and patterns that a source or a seed reads. */
export const pathsOf = (root: string, { kind, span, external = "" }: Resource): string[] =>
  (kind === "seed" ? [span.file.path] : pathsReadBy(external)).map((path) => resolve(root, path));

/** Whether the pattern would match a new file at `place`, or reads through some link what is there already. */
function reaches(pattern: string, place: string): boolean {
  const { folder, levels } = parseGlob(pattern);
  if (place.startsWith(folder) && levelsPattern(levels).test(place.slice(folder.length).replaceAll(sep, "/")))
    return true;
  if (!existsSync(place)) return false;
  const written = realpathSync(place) + sep;
  return (/[*?[]/.test(pattern) ? globSync(pattern, { absolute: true, dot: true }) : [pattern]).some(
    (file) => existsSync(file) && (realpathSync(file) + sep).startsWith(written),
  );
}

/** `place` is a file, or the folder of a partitioned export. */
export function refuseInputs({ site, resources }: Manifest, model: Resource, place: string): void {
  const input = resources.find((each) => pathsOf(site.options.root, each).some((path) => reaches(path, place)));
  if (!input) return;
  throw failure({
    code: "writes-source",
    span: model.config.get("location")?.span ?? model.span,
    message: `${model.name} would write over ${place}, which the ${input.kind} ${input.name} reads.`,
    help: `Give ${model.name} another location. To read its output, use ref('${model.declared}').`,
  });
}
