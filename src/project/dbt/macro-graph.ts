/** Which macros a template calls. It is read from the text, so a call in a branch that is not taken counts too. */
import { blockName, type Statement, str } from "../jinja/index.js";
import { listOf } from "./config.js";
import type { Resource } from "./resource.js";
import type { Package, Site } from "./site.js";

export interface MacroDefinition {
  readonly id: string;
  readonly name: string;
  readonly owner: Package;
  readonly block: Statement;
  /** The whole block, as written. */
  readonly text: string;
}

export interface MacroGraph {
  /** Those of the project and its packages. */
  definitions(): MacroDefinition[];
  /** Unique ids, in the order of their first call. */
  calledIn(template: string, owner: Package): string[];
  calledBy(resource: Resource): string[];
}

const tag = /\{#.*?#\}|\{\{.*?\}\}|\{%.*?%\}/gs;
const dispatch =
  /adapter\.dispatch\(\s*(?:macro_name\s*=\s*)?["'](\w+)["'](?:\s*,\s*(?:macro_namespace\s*=\s*)?["'](\w+)["'])?/;
const call = new RegExp(`${dispatch.source}|(?<![\\w.]|(?:macro|test)\\s+)(?:(\\w+)\\.)?(\\w+)\\s*\\(`, "g");

/** Macros in dbt, which need not be macros here. */
const builtIn = ["is_incremental", "should_full_refresh", "run_query", "statement"];

function nameOf(block: Statement): string | undefined {
  if (block.tag === "macro") return blockName(block);
  if (block.tag === "test") return `test_${blockName(block)}`;
  if (block.tag !== "materialization") return undefined;
  return `materialization_${blockName(block)}_${/adapter\s*=\s*["'](\w+)/.exec(block.head)?.[1] ?? "default"}`;
}

function textOfBlock({ tag, span }: Statement): string {
  const end = new RegExp(`\\{%-?\\s*end${tag}\\s*(?:-%\\}\\s*|%\\})`, "g");
  end.lastIndex = span.end;
  const before = span.file.text.slice(0, span.start);
  // A tag that trims the space beside it takes that space with it.
  const start = span.file.text.startsWith("{%-", span.start) ? before.trimEnd().length : span.start;
  const text = span.file.text.slice(start, end.test(span.file.text) ? end.lastIndex : undefined);
  return end.lastIndex === span.file.text.length ? text.trimEnd() : text;
}

export function macroGraph({ macros, packages, root }: Site): MacroGraph {
  const idIn = (owners: readonly string[], names: readonly string[]): string[] =>
    owners
      .flatMap((owner) =>
        names.flatMap((name) =>
          macros.find(owner, name) || (owner === "dbt" && builtIn.includes(name)) ? `macro.${owner}.${name}` : [],
        ),
      )
      .slice(0, 1);

  function searchOrder(namespace: string): string[] {
    const rule = root.settings
      .at("dispatch")
      .items()
      .find((each) => each.at("macro_namespace").text === namespace);
    return rule ? listOf(rule.at("search_order").value).map(str) : [root.name, namespace];
  }

  function calledIn(template: string, owner: Package): string[] {
    const visible = [owner.name, root.name, "dbt"];
    const code = (template.match(tag) ?? []).filter((each) => !each.startsWith("{#")).join("\n");
    const ids = [...code.matchAll(call)].flatMap(([, dispatched, namespace, within, name = ""]) =>
      dispatched === undefined
        ? idIn(within === undefined ? visible : [within], [name])
        : idIn(namespace ? searchOrder(namespace) : visible, [`duckdb__${dispatched}`, `default__${dispatched}`]),
    );
    return [...new Set(ids)];
  }

  return {
    calledIn,
    calledBy({ code = "", config, owner, subject }) {
      const hooks = ["pre_hook", "post_hook"].flatMap((key) => listOf(config.get(key)?.value));
      const texts = hooks.map((hook) => str(hook instanceof Map ? hook.get("sql") : hook));
      return calledIn([code, subject ? "{{ get_where_subquery() }}" : "", ...texts].join("\n"), owner);
    },
    definitions: () =>
      packages.flatMap((owner) =>
        macros.blocks(owner.name).flatMap((block) => {
          const name = nameOf(block);
          return name === undefined
            ? []
            : { id: `macro.${owner.name}.${name}`, name, owner, block, text: textOfBlock(block) };
        }),
      ),
  };
}
