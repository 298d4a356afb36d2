/** Keeps an `external` model from writing over the files that the project reads. */
import { existsSync, realpathSync } from "node:fs";
import { resolve, sep } from "node:path";
import { globSync } from "tinyglobby";
import { failure } from "../../core/diagnostic.js";
import type { Manifest } from "./manifest.js";
import { isRemote } from "./profile.js";
import type { Resource } from "./resource.js";

/** A source's location is SQL, in which any literal may be a path or a pattern. */
function filesOf(root: string, { kind, span, external = "" }: Resource): string[] {
  if (kind === "seed") return [resolve(root, span.file.path)];
  const literals = [...external.matchAll(/'((?:[^']|'')+)'/g)].map(([, text = ""]) => text.replaceAll("''", "'"));
  return literals
    .filter((text) => !isRemote(text))
    .map((text) => resolve(root, text))
    .flatMap((path) => (/[*?[]/.test(path) ? globSync(path, { absolute: true, dot: true }) : path));
}

/** `place` is a file, or the folder of a partitioned export. */
export function refuseInputs({ site, resources }: Manifest, model: Resource, place: string): void {
  if (!existsSync(place)) return;
  const written = realpathSync(place) + sep;
  const isWritten = (file: string): boolean => existsSync(file) && (realpathSync(file) + sep).startsWith(written);
  const input = resources.find((each) => filesOf(site.options.root, each).some(isWritten));
  if (!input) return;
  throw failure({
    code: "writes-source",
    span: model.config.get("location")?.span ?? model.span,
    message: `${model.name} would write over ${place}, which the ${input.kind} ${input.name} reads.`,
    help: `Give ${model.name} another location. To read its output, use ref('${model.declared}').`,
  });
}
