/** dbt's own RuntimeConfig, which packages reach as `adapter.config` or `ref.config`. */
import { HostObject, hostObject, own, str, TemplateFault, type Value } from "../jinja/index.js";
import type { Package, Site } from "./site.js";

const projectFields = ({ name, settings }: Package): Record<string, Value> => ({
  project_name: name,
  version: settings.at("version").value ?? null,
  vars: hostObject("VarProvider", { to_dict: () => settings.at("vars").rendered(undefined).value ?? new Map() }),
});

export function runtimeConfig({ root, packages, profile, options, flags }: Site): Value {
  const target = (key: string): Value => (profile.value instanceof Map ? profile.value.get(key) : null) ?? null;
  const argument = (name: string): Value | undefined => flags.args.get(name.toLowerCase());
  const fields: Readonly<Record<string, Value>> = {
    ...projectFields(root),
    ...Object.fromEntries(["target_name", "profile_name", "threads"].map((key) => [key, target(key)])),
    project_root: options.root,
    target_path: flags.targetPath,
    credentials: profile.value,
    cli_vars: argument("vars") ?? null,
    args: hostObject("Flags", {}, { attribute: argument }),
    quoting: new Map(
      ["database", "schema", "identifier"].map((part) => [part, root.settings.at("quoting").at(part).value ?? true]),
    ),
    dependencies: new Map(packages.map((each) => [each.name, hostObject("Project", projectFields(each))])),
  };
  return new HostObject({
    type: "RuntimeConfig",
    attribute(name) {
      if (Object.hasOwn(fields, name)) return own(fields, name);
      const help = `Of dbt's inner settings it has: ${Object.keys(fields).join(", ")}.`;
      throw new TemplateFault(
        `ingot does not support config.${str(name)} of the adapter.`,
        help,
        "unsupported-feature",
      );
    },
  });
}
