/** A model as reach analysis and staleness see it: with its views inlined, and with what is known of its inputs. */
import { flatName } from "../core/address.js";
import type { Cte, Query } from "../core/ir/nodes.js";
import { asStored } from "../core/ir/stored.js";
import { isOpaque, mapScans, scansOf } from "../core/ir/walk.js";
import { memoized } from "../core/lazy.js";
import { type Layout, layoutOf } from "../core/links/layout.js";
import { sortOf } from "../core/links/order.js";
import { checkedClock } from "../core/model/clock.js";
import type { Model, ProjectNode } from "../core/model/project.js";
import type { Exports, Subject } from "../core/reach/analysis.js";
import { conclude } from "../core/reach/analyze.js";
import { analysisOf } from "../core/reach/conclusions.js";
import { exportsOf } from "../core/reach/exports.js";
import type { CompiledModel, Compiler } from "./compiled.js";
import type { CompileContext } from "./context.js";
import type { Reuse } from "./reuse.js";

/** A run sees through the view of a template as the target has it, in `sight.ts`. */
const isPlainView = (node: ProjectNode | undefined, asWritten = false): node is Model =>
  node?.kind === "model" &&
  (node.strategy.kind === "view" || node.declaredAsView === true) &&
  (node.body.kind === "sql" ? !node.clock : asWritten);

/** Its rows are what its SQL gives, whatever the history of runs. */
const isDerived = (node: ProjectNode | undefined): node is Model =>
  node?.kind === "model" && node.strategy.kind !== "load" && node.body.kind === "sql";

const inputsOf = (query: Query): string[] => [...new Set(scansOf(query).map(({ input }) => input))];

export function expansion(
  nodes: ReadonlyMap<string, ProjectNode>,
  compile: (name: string) => Promise<CompiledModel>,
  reuse: Reuse,
  { collates, asWritten }: { readonly collates: boolean } & Pick<CompileContext, "asWritten">,
): Pick<Compiler, "expanded" | "subject" | "analysis" | "layout"> {
  const viewAsCte = memoized(async (name: string): Promise<Cte | undefined> => {
    if (isOpaque((await compile(name)).query)) return undefined;
    return { name: flatName(name), query: await expanded(name) };
  });

  async function withViewsInlined(name: string): Promise<Query> {
    const { model, query } = await compile(name);
    const { fullScan, ignoreChanges } = model.assumptions;
    const views = inputsOf(query).filter(
      (input) =>
        isPlainView(nodes.get(input), asWritten) && !fullScan.includes(input) && !ignoreChanges.includes(input),
    );
    const ctes = new Map(await Promise.all(views.map(async (view) => [view, await viewAsCte(view)] as const)));
    return mapScans(query, (scan) => {
      const cte = ctes.get(scan.input);
      return cte ? { kind: "cte", cte, alias: scan.alias, columns: scan.columns, span: scan.span } : scan;
    });
  }

  const expanded = memoized((name: string) => reuse(name, "expanded", () => withViewsInlined(name)));
  const exported = memoized(
    (name: string): Promise<Exports> => reuse(name, "exports", async () => exportsOf(await subject(name))),
  );

  const subject: Compiler["subject"] = memoized(async (name: string): Promise<Subject> => {
    const [{ model, columns }, query] = [await compile(name), await expanded(name)];
    const upstream = inputsOf(query).filter((input) => input !== name && isDerived(nodes.get(input)));
    const facts = new Map(await Promise.all(upstream.map(async (input) => [input, await exported(input)] as const)));
    return {
      name,
      span: model.span,
      query,
      clock: checkedClock(model, columns),
      assumptions: model.assumptions,
      exportsOf: (input) => facts.get(input),
      keyRecurrenceOf(input) {
        const node = nodes.get(input);
        return node?.kind === "source" ? node.keyRecurrence : undefined;
      },
    };
  });

  const analysis = memoized(async (name: string) => {
    const of = await subject(name);
    return analysisOf(of, await reuse(name, "conclusions", async () => conclude(of)));
  });

  const layouts = new Map<string, Promise<Layout>>();
  const layout: Compiler["layout"] = async ({ name, span, body, strategy, assumptions }, unit) => {
    const [{ columns }, query] = unit ? [unit, unit.query] : [await compile(name), await expanded(name)];
    const isStoredSorted = async (input: string): Promise<boolean> =>
      isDerived(nodes.get(input)) && input !== name && sortOf(await expanded(input)) !== undefined;
    const options = {
      collates,
      readsSorted:
        (body.kind === "template" && !unit) || (await Promise.all(inputsOf(query).map(isStoredSorted))).includes(true),
      ignoresOrder: unit !== undefined || (strategy.kind === "table" && strategy.refresh === "incremental"),
      inOneStage: unit !== undefined,
      obstacle: assumptions.ignoreChanges.length > 0 ? { span, says: "it ignores the changes of an input" } : undefined,
    };
    const derive = async (): Promise<Layout> => layoutOf(query, (each) => asStored(each, columns), options);
    const known = layouts.get(name) ?? reuse(name, `layout ${collates}`, derive);
    layouts.set(name, known);
    return known;
  };

  return { expanded, subject, analysis, layout };
}
