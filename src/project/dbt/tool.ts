/** What dbt's command line asks of a project that has been read. */
import { failure, type Span } from "../../core/diagnostic.js";
import type { Selected, Selection, Tool, ToolQuery } from "../../core/model/tool.js";
import { didYouMean } from "../../core/suggest.js";
import { blockName, parseTemplate, renderSpan, toValue, withReplay } from "../jinja/index.js";
import type { Manifest } from "./manifest.js";
import { evaluateAt, parseResource } from "./parse.js";
import { isRelation, type Resource, uniqueId } from "./resource.js";
import { listed } from "./selection/list.js";
import { type Chosen, choose, isWorkedOn } from "./selection/select.js";
import { readSelectors } from "./selection/spec.js";
import { renderQuery, runningEnvironment } from "./template.js";
import { judgeWarning } from "./warnings.js";

function selectedOf({ resources, warnings }: Chosen): Selected {
  const keys = new Set(resources.map((each) => `${isRelation(each) ? "node" : each.kind} ${each.name}`));
  return {
    hasNode: (name) => keys.has(`node ${name}`),
    hasAssertion: ({ kind, name }) => keys.has(`${kind === "check" ? "test" : "unit_test"} ${name}`),
    warnings,
  };
}

/** An operation may read any model without declaring it. */
function operationOf({ site }: Manifest, name: string, body: Pick<Resource, "span" | "render">): Resource {
  const owner = site.root;
  const about = { kind: "operation", name, declared: name, owner, fqn: [owner.name, name], properties: [] } as const;
  return parseResource(site, { ...about, ...body }, (inline) => [inline]);
}

/** Without its package, it is looked for in the project, then in every package, then among dbt's own. */
function macroNamed({ site }: Manifest, written: string): { readonly call: string; readonly span: Span } {
  const [name = "", within] = written.split(".").reverse();
  const owners = within === undefined ? [...site.packages.map((each) => each.name), "dbt"] : [within];
  for (const owner of /^\w+(\.\w+)?$/.test(written) ? owners : []) {
    const macro = site.macros.find(owner, name);
    if (macro) return { call: `${owner}.${name}`, span: macro.span };
  }
  const known = site.packages.flatMap((each) => site.macros.blocks(each.name).map(blockName));
  const help = `${didYouMean(name, known)}A macro is defined in a .sql file of the macros folder.`;
  throw failure({ code: "unknown-macro", message: `There is no macro named ${written}.`, help });
}

export function toolOf(manifest: Manifest): Tool {
  const { site } = manifest;
  const { flags } = site;
  const selectors = readSelectors(site);
  const known = new Map<string, Chosen | undefined>();
  function chosen({ select = [], exclude = [] }: Selection): Chosen | undefined {
    const key = JSON.stringify([select, exclude]);
    if (!known.has(key)) known.set(key, choose(manifest, selectors, { select, exclude }));
    return known.get(key);
  }
  const resources = (selection: Selection): readonly Resource[] => chosen(selection)?.resources ?? manifest.nodes;
  let ids: ReadonlySet<string> | undefined;
  site.selection.ids = () => {
    const typed = { select: flags.list("select"), exclude: flags.list("exclude") };
    ids ??= new Set(
      resources(typed)
        .filter((each) => isWorkedOn(flags, each))
        .map(uniqueId),
    );
    return ids;
  };

  return {
    failFast: flags.isOn("fail_fast"),
    judge: (warning) => judgeWarning(flags.onWarning, warning),
    faults: () =>
      manifest.nodes.flatMap(({ fault, name }) => fault?.diagnostics.map((each) => ({ ...each, model: name })) ?? []),
    select(selection) {
      const found = chosen(selection);
      return found && selectedOf(found);
    },
    list: (selection) => listed(resources(selection), flags),
    queries: (selection) =>
      resources(selection)
        .filter(({ kind }) => kind === "test" || kind === "analysis")
        .map(
          (each): ToolQuery => ({
            ...{ name: each.name, kind: each.kind === "test" ? "check" : "analysis" },
            isNamed: (selection.select?.length ?? 0) > 0 && chosen(selection)?.named.has(each) === true,
            render: (context) => withReplay((wait) => renderQuery(manifest, each, { connection: { context, wait } })),
          }),
        ),
    async render(sql, context) {
      const template = parseTemplate(sql);
      const inline = operationOf(manifest, "inline_query", {
        span: sql,
        render: (names) => renderSpan(template, names, sql.file.path),
      });
      const rendered = await withReplay((wait) => renderQuery(manifest, inline, { connection: { context, wait } }));
      // It is no node, so the artifacts leave it out.
      manifest.compiled.delete(inline);
      return rendered;
    },
    macros: () =>
      site.packages.flatMap(({ name: owner }) =>
        site.macros
          .blocks(owner)
          .filter(({ tag }) => tag === "macro")
          .map((block) => ({ name: blockName(block), package: owner, span: block.span })),
      ),
    async call(macro, context) {
      const { call, span } = macroNamed(manifest, macro);
      const operation = operationOf(manifest, macro, { span });
      await withReplay((wait) => {
        const environment = runningEnvironment(manifest, operation, { connection: { context, wait } });
        // A macro may change what it is given, and each replay starts from the same values.
        evaluateAt(`${call}(**_arguments)`, span, environment, { _arguments: toValue(flags.args.get("args") ?? {}) });
      });
    },
  };
}
