/** How a model is kept up to date, and what that last cost. */
import { counted } from "../core/counted.js";
import type { Clause, Cost, Followed, SitePage } from "./data.js";
import { type Child, h } from "./dom.js";
import { nameLink } from "./link.js";
import { placeOf, section, terms } from "./parts.js";
import type { Store } from "./state.js";

const secondsText = ({ seconds }: Cost): string => `${seconds.toFixed(2)} s`;

const workText = ({ partitions, deleted, inserted }: Cost): string =>
  [
    ...(partitions === undefined ? [] : [`${counted(partitions, "partition")} computed`]),
    ...(deleted === undefined ? [] : [`${counted(deleted, "row")} deleted`]),
    ...(inserted === undefined ? [] : [`${counted(inserted, "row")} inserted`]),
  ].join(", ");

/** For a row that has no strip: `by key · last run 0.21 s, 3 rows deleted, 4 rows inserted`. */
export function upkeepText({ nature, upkeep, costs: [last] }: SitePage): string {
  const method = upkeep?.method ?? nature;
  if (!last) return method;
  const taken = last.status === "ran" ? last.method : last.status;
  const parts = [secondsText(last), taken && method.startsWith(taken) ? "" : taken, workText(last)];
  return `${method} · last run ${parts.filter(Boolean).join(", ")}`;
}

const clauseOf = (clause: Clause | undefined): Child =>
  clause && h("div", { class: "clause" }, h("code", {}, clause.sql), placeOf(clause.place));

const followedOf = (store: Store, { input, how, why, clause }: Followed): Child =>
  h("li", {}, nameLink(store, input), " ", how, why && h("p", { class: "says" }, why), clauseOf(clause));

const costOf = (cost: Cost): Child =>
  terms([
    ["Started", `${cost.at} UTC`],
    ["Took", secondsText(cost)],
    cost.status === "ran" ? ["Method", cost.method] : ["Status", cost.status],
    ["Work", workText(cost)],
    ["Why", cost.why && [cost.why, clauseOf(cost.clause)]],
  ]);

export function upkeepOf(store: Store, { upkeep, costs: [last, written] }: SitePage): Child {
  const { method, keys = [], followed = [] } = upkeep ?? {};
  const inputs = followed.map((each) => followedOf(store, each));
  const summary = terms([
    ["Method", method],
    ["Keys", keys.length > 0 && h("code", {}, keys.join(", "))],
  ]);
  return [
    section("Maintenance", upkeep && [summary, h("ul", { class: "followed" }, inputs)]),
    section("Last run", last && costOf(last)),
    section("Last run that wrote it", written && costOf(written)),
  ];
}
