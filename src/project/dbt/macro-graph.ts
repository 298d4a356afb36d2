/** Which macros a template calls. */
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
  /** Unique ids. They are read from the text, so a call in a branch that is not taken counts too. */
  calledIn(template: string, owner: Package): string[];
  /** Those that it called while the project was read, in that order. This is all that dbt knows before a run. */
  calledBy(resource: Resource): string[];
  /** Those, and any others in its text and its hooks. */
  namedBy(resource: Resource): string[];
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
  const before = span.file.text.slice(0, span.start).trimEnd();
  // A tag that trims the space beside it takes that space with it, unless the tag before it did.
  const start = span.file.text.startsWith("{%-", span.start) && !before.endsWith("-%}") ? before.length : span.start;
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

  function calledBy({ calls = [], owner, subject }: Resource): string[] {
    const ids = calls.flatMap((called) => {
      const [name = "", within] = called.split(".").reverse();
      return idIn(within === undefined ? [owner.name, root.name, "dbt"] : [within], [name]);
    });
    // A generic test is called last and listed first.
    const [test = ""] = subject ? ids.slice(-1) : [];

    return [...new Set(test ? [test, ...ids] : ids)];
  }

  return {
    calledIn,
    calledBy,
    namedBy(resource) {
      const { code = "", config, owner, subject } = resource;
      const hooks = ["pre_hook", "post_hook"].flatMap((key) => listOf(config.get(key)?.value));
      const texts = hooks.map((hook) => str(hook instanceof Map ? hook.get("sql") : hook));
      const text = [code, subject ? "{{ get_where_subquery() }}" : "", ...texts].join("\n");
      return [...new Set([...calledBy(resource), ...calledIn(text, owner)])];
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
