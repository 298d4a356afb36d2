/** Which resources a command is about: by its selectors, by selectors.yml, or by what the last run left undone. */
import type { DiagnosticCode } from "../../../core/codes.js";
import { type Diagnostic, usageError, warning } from "../../../core/diagnostic.js";
import type { Selection } from "../../../core/model/tool.js";
import { didYouMean } from "../../../core/suggest.js";
import { own } from "../../jinja/index.js";
import type { Flags } from "../flags.js";
import type { Manifest } from "../manifest.js";
import { type Resource, uniqueId } from "../resource.js";
import { evaluate, type NodeGraph } from "./evaluate.js";
import { looseTestOf, type Scope, testOf } from "./methods.js";
import { savedState } from "./saved.js";
import { badSelector, type Criterion, type Selectors, type Spec, typedSpec } from "./spec.js";

export interface Chosen {
  /** In the manifest's order. */
  readonly resources: readonly Resource[];
  /** Those that a selector matched itself, and not through the graph. */
  readonly named: ReadonlySet<Resource>;
  readonly warnings: readonly Diagnostic[];
}

/** The kinds that each command works on, unless `--resource-type` says otherwise. */
const kindsByCommand: Readonly<Record<string, string>> = {
  ...{ seed: "seed", snapshot: "snapshot", test: "test unit_test", freshness: "source", run: "model" },
  build: "model seed snapshot test unit_test exposure saved_query",
  list: "model seed snapshot test unit_test source exposure metric semantic_model saved_query",
};

export const isWorkedOn = ({ which }: Flags, { kind }: Resource): boolean =>
  own(kindsByCommand, which)?.split(" ").includes(kind) ?? true;

/** Undefined where any kind will do. */
function kindsWanted({ site: { flags } }: Manifest): ((kind: string) => boolean) | undefined {
  const words = (name: string): string[] => flags.list(name).flatMap((each) => each.toLowerCase().split(/\s+/));
  const usual = own(kindsByCommand, flags.which)?.split(" ") ?? [];
  const spelled = (kinds: readonly string[]): string[] =>
    kinds.flatMap((kind) => (kind === "default" ? usual : kind === "all" ? [...usual, "analysis"] : kind));
  const only = flags.list("models").length > 0 ? ["model"] : spelled(words("resource_types"));
  const excluded = spelled(words("exclude_resource_types"));
  if (only.length + excluded.length === 0 && flags.which !== "list") return undefined;
  return (kind) => (only.length > 0 ? only : usual).includes(kind) && !excluded.includes(kind);
}

function graphOf(manifest: Manifest, scope: Scope, named: Set<Resource>): NodeGraph {
  const byId = new Map(manifest.nodes.map((each) => [uniqueId(each), each]));
  const parents = new Map([...byId].map(([id, each]) => [id, manifest.parents(each).map(uniqueId)]));
  const children = new Map([...byId.keys()].map((id): [string, string[]] => [id, []]));
  for (const [id, above] of parents) for (const parent of above) children.get(parent)?.push(id);
  return {
    parentsOf: (id) => parents.get(id) ?? [],
    childrenOf: (id) => children.get(id) ?? [],
    typeOf: (id) => byId.get(id)?.kind,
    matching(criterion: Criterion) {
      const strictly = manifest.nodes.filter(testOf(criterion, scope));
      const isSettled = strictly.length > 0 || criterion.method !== undefined;
      const found = isSettled ? strictly : manifest.nodes.filter(looseTestOf(criterion.value));
      for (const each of found) named.add(each);
      return found.map(uniqueId);
    },
  };
}

/** Undefined for everything. */
function specOf(manifest: Manifest, selectors: Selectors, { select = [], exclude = [] }: Selection): Spec | undefined {
  const { flags } = manifest.site;
  const name = flags.text("selector");
  if (name !== undefined) {
    const known = [...selectors.named.keys()];
    const help = `${didYouMean(name, known)}${known.length > 0 ? `It has ${known.join(", ")}.` : "Define it there."}`;
    if (!selectors.named.has(name)) throw badSelector(`selectors.yml has no selector named ${name}.`, help);
    return selectors.named.get(name);
  }
  if (select.length + exclude.length === 0) return selectors.byDefault;
  const isWhole = (text: string): boolean =>
    manifest.nodes.some((each) => each.name === text || each.span.file.path === text);
  const spec = (texts: readonly string[]): Spec =>
    typedSpec(
      texts.flatMap((text) => (isWhole(text.replace(/^\+|\+$/g, "")) ? text : text.trim().split(/\s+/))),
      flags.indirectSelection,
    );
  return {
    kind: "difference",
    parts: [spec(select.length > 0 ? select : ["path:."]), spec(exclude.filter((text) => text.trim() !== ""))],
  };
}

/** dbt only warns of it, and does nothing. A mistyped name should not pass for a run that had nothing to do. */
function refuseUnknownName(manifest: Manifest, typed: string): void {
  const [, name] = /^(?:@|\d*\+)?(\w+)(?:\+\d*)?$/.exec(typed) ?? [];
  if (name === undefined || [...manifest.disabled, ...manifest.orphans].some(({ fqn }) => fqn.includes(name))) return;
  const known = manifest.nodes.map((each) => each.name);
  throw usageError({
    code: "unknown-model",
    message: `There is no model, seed, test or folder named ${name}.`,
    help: `${didYouMean(name, known)}\`ingot ls\` lists them all.`,
  });
}

const isBlank = ({ kind, code }: Resource): boolean => (kind === "model" || kind === "test") && code?.trim() === "";

/** Undefined for everything. */
export function choose(manifest: Manifest, selectors: Selectors, selection: Selection): Chosen | undefined {
  const { flags, root, options } = manifest.site;
  const { select = [], exclude = [] } = selection;
  const retried = options.invocation?.retried;
  const [spec, isWanted] = [retried ? undefined : specOf(manifest, selectors, selection), kindsWanted(manifest)];
  if (!spec && !isWanted && !retried && !manifest.nodes.some(isBlank)) return undefined;

  const [warnings, unmatched, named]: [Diagnostic[], string[], Set<Resource>] = [[], [], new Set()];
  const warn = (code: DiagnosticCode, message: string, help: string): void =>
    void warnings.push(warning({ code, message, help }));
  const scope = { project: root.name, saved: savedState(manifest, (found) => warnings.push(found)) };
  const ids = spec
    ? evaluate(graphOf(manifest, scope, named), spec, (typed) => unmatched.push(typed))
    : retried && new Set(retried);
  if (ids?.size === 0)
    for (const typed of unmatched)
      if (select.join(" ").split(/\s+/).includes(typed)) refuseUnknownName(manifest, typed);
  for (const typed of unmatched)
    warn("unmatched-selector", `The selector ${typed} matches nothing.`, "`ingot ls` lists all that can be selected.");
  if (!retried && flags.text("selector") !== undefined && select.length + exclude.length > 0)
    warn(
      "idle-flag",
      "With --selector, --select and --exclude have no effect.",
      "Put them in the selector's definition.",
    );

  const resources = manifest.nodes.filter(
    (each) =>
      (ids?.has(uniqueId(each)) ?? true) &&
      (isWanted?.(each.kind) ?? true) &&
      (flags.which === "list" || !isBlank(each)),
  );
  // The commands that dbt lacks read the project as a run does, but work on other kinds too.
  const isLikeDbt = flags.which !== "run" || options.invocation?.command === "run";
  if (!resources.some((each) => !isLikeDbt || flags.which === "list" || isWorkedOn(flags, each)))
    warn(
      flags.which === "list" ? "nothing-listed" : "nothing-selected",
      "Nothing is selected for this command.",
      "`ingot ls` with the same selection shows what it holds.",
    );
  return { resources, named, warnings };
}
