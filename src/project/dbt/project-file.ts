/** The keys of dbt_project.yml that configure no node, and the rules that hold over a whole project. */
import { type Diagnostic, IngotError, usageError, warning, wholeFile } from "../../core/diagnostic.js";
import { didYouMean } from "../../core/suggest.js";
import { str, truthy } from "../jinja/index.js";
import { textAt, unsupported } from "./config.js";
import type { Entry } from "./entry.js";
import type { Manifest } from "./manifest.js";
import { groupOf, type Resource } from "./resource.js";
import { filesOf, type Package, type Site } from "./site.js";
import { satisfies } from "./versions.js";

const trees = { models: "model", seeds: "seed", snapshots: "snapshot", sources: "source" } as const;

const knownKeys = [
  ...Object.keys(trees),
  ...`name profile vars flags dispatch quoting on-run-start on-run-end require-dbt-version restrict-access target-path
    clean-targets packages-install-path model-paths source-paths seed-paths data-paths snapshot-paths test-paths
    macro-paths analysis-paths docs-paths function-paths analyses tests data_tests unit_tests exposures metrics
    semantic-models saved-queries functions`.split(/\s+/),
  // These change no result.
  ..."version config-version project-root log-path asset-paths query-comment dbt-cloud".split(" "),
];

const unknownKeys = ({ root }: Site): Diagnostic[] =>
  root.settings
    .entries()
    .filter(([key]) => !knownKeys.includes(key))
    .map(([key, { keySpan: span }]) => ({
      code: "unknown-key",
      message: `dbt_project.yml has no key ${key}, so it has no effect.`,
      help: `${didYouMean(key, knownKeys)}Correct it, or remove it.`,
      span,
    }));

function refuseOtherVersions({ packages, flags, names }: Site): void {
  const version = str(names.dbt_version);
  for (const { name, settings } of flags.isOn("version_check") ? packages : []) {
    const required = settings.at("require-dbt-version");
    const range = required.items().map(({ value }) => str(value));
    if (satisfies(version, range, required.span)) continue;
    const message = `${name} needs dbt ${range.join(", ")}, and ingot stands for dbt ${version}.`;
    const help = "Use a release of it that admits this version, or add --no-version-check.";
    throw usageError({ code: "dbt-version", message, help, span: required.span });
  }
}

/** ingot has macros of its own for much of dbt_utils. */
const missingPackages = ({ missing }: Site): Diagnostic[] =>
  missing.map(({ name, file }) =>
    name === "dbt_utils"
      ? {
          code: "stand-in-package",
          message: "dbt_utils is not installed, so ingot's own versions of its macros are used.",
          help: "Run `ingot deps`.",
        }
      : {
          code: "package-not-installed",
          message: `The package ${name} of ${file} is not installed.`,
          help: "Run `ingot deps`.",
        },
  );

const unusedFlags = ({ root, flags }: Site): Diagnostic[] =>
  root.settings
    .at("flags")
    .entries()
    .filter(([name]) => name.startsWith("state_modified_compare_") && flags.isOn(name))
    .map(([name, { keySpan }]) =>
      unsupported(`the flag ${name}`, keySpan, "state:modified compares as it does without it."),
    );

const functionFiles = ({ options, packages }: Site): Diagnostic[] =>
  packages
    .flatMap((owner) => filesOf(options, owner, "function"))
    .filter(({ extension }) => extension === ".sql" || extension === ".py")
    .slice(0, 1)
    .map(({ path }) =>
      unsupported("user-defined functions", wholeFile(path, ""), "Create them in an on-run-start hook."),
    );

/** The folders of a tree that set something and hold nothing. */
function unusedConfig({ site, nodes, disabled }: Manifest): Diagnostic[] {
  function unused(tree: Entry, path: readonly string[], below: readonly Resource[]): Diagnostic[] {
    const folders = tree
      .entries()
      .filter(([key, entry]) => !key.startsWith("+") && entry.isMap && !settingMaps.includes(key));
    if (below.length > 0 || path.length === 1)
      return folders.flatMap(([key, entry]) =>
        unused(
          entry,
          [...path, key],
          below.filter(({ fqn }) => fqn[path.length - 1] === key),
        ),
      );
    const message = `The settings under ${path.join(".")} apply to nothing.`;
    return [
      {
        code: "unused-config",
        message,
        help: "Check the names of the project and of its folders.",
        span: tree.keySpan,
      },
    ];
  }
  const all = [...nodes, ...disabled];
  return Object.entries(trees).flatMap(([key, kind]) =>
    unused(
      site.root.settings.at(key).rendered(undefined),
      [key],
      all.filter((each) => each.kind === kind || (kind === "model" && each.kind === "analysis")),
    ),
  );
}

/** Settings whose value is a map, which older projects write without the `+`. */
const settingMaps =
  "vars meta column_types quoting persist_docs grants docs contract pre-hook post-hook pre_hook post_hook partition_by freshness".split(
    " ",
  );

const isRestricted = ({ settings }: Package): boolean => truthy(settings.at("restrict-access").value);

function barredFrom(model: Resource, reader: Resource): string | undefined {
  const access = model.kind === "model" ? (textAt(model.config, "access") ?? "protected") : "public";
  if (access === "private" && (groupOf(reader) === undefined || groupOf(reader) !== groupOf(model)))
    return `is private to the group ${groupOf(model)}`;
  const isOutsider = reader.owner !== model.owner && isRestricted(model.owner);
  return access !== "public" && isOutsider ? `is ${access} in the package ${model.owner.name}` : undefined;
}

function refuseBarredRefs(manifest: Manifest): void {
  const barred = manifest.nodes
    .filter(({ kind }) => kind !== "unit_test")
    .flatMap((reader) =>
      reader.references.flatMap((reference): Diagnostic[] => {
        const model = manifest.find(reference, reader);
        const why = model && barredFrom(model, reader);
        const help = "Read a public model, or change this one's access or group.";
        return why
          ? [
              {
                code: "no-access",
                message: `${reader.name} may not read ${reference.name}, which ${why}.`,
                help,
                span: reference.span,
              },
            ]
          : [];
      }),
    );
  if (barred.length > 0) throw new IngotError(barred, "usage");
}

/** Gives the warnings, and throws where dbt would not go on. */
export function checkProject(manifest: Manifest): Diagnostic[] {
  const { site } = manifest;
  refuseOtherVersions(site);
  refuseBarredRefs(manifest);
  return [
    ...missingPackages(site),
    ...unknownKeys(site),
    ...unusedFlags(site),
    ...functionFiles(site),
    ...unusedConfig(manifest),
  ].map(warning);
}
