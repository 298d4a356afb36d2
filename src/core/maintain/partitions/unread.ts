/** A change in columns that a unit does not read leaves its partitions as they are: only their provenance moves on. */
import { digest, noRows, sameFingerprint } from "../../fingerprint.js";
import { conform, selectAll } from "../../ir/build.js";
import type { Model } from "../../model/project.js";
import type { Planner } from "../../plan/plan.js";
import { measure } from "../../plan/plan.js";
import { edgesOf } from "../../plan/unit.js";
import { type Content, differingPartitions, noContent, unsharedParts } from "../../state/content.js";
import { pageOf } from "../../state/pages.js";
import type { Reading, Readings } from "../../state/reading.js";
import { amended, type Found } from "../../state/table.js";
import { codingKey, codingOf, type Instant, windowsOf } from "../../time.js";
import { findNamed, sameName } from "../../types.js";
import { canHash, type Watch, watchesOf, wholeScan } from "../keys/watch.js";
import type { Compiled, Situation } from "../situation.js";
import { type InputState, InReach } from "../staleness.js";
import type { Job } from "./job.js";

/** With more separate windows than this, one pass over everything is quicker than their filter. */
const MOST_WINDOWS = 100;

interface Reread {
  readonly reading: Reading;
  /** The input, with its old fingerprints where only unread columns have changed. */
  readonly asRead: Content;
}

async function* reread({ state }: Situation, watch: Watch, before: Reading, now: Content): Planner<Reread> {
  const { clock } = before;
  await state.read([...unsharedParts(before.content, now), ...unsharedParts(now, before.content)]);
  const changed = differingPartitions(before.content, now);
  if (changed.length === 0) return { reading: before, asRead: now };
  const pages = new Set(
    changed.flatMap((start) => before.signatures.partitions.page(pageOf(start, clock.grain)) ?? []),
  );
  await state.read([...pages].map(({ part }) => part));

  const windows = windowsOf(changed, clock.grain);
  const within = before.content === noContent || windows.length > MOST_WINDOWS ? undefined : windows;
  const found = yield* measure(conform(selectAll({ ...wholeScan(watch), within }), watch.read), { clock });
  const signatureAt = (start: Instant) => found?.partitions.get(start);
  const signatures = before.signatures.partitions.with(
    changed.map((start) => [start, signatureAt(start)]),
    clock.grain,
  );
  const unread = changed.filter((start) =>
    sameFingerprint(before.signatures.partitions.get(start), signatureAt(start)),
  );
  return {
    reading: { ...before, content: now, signatures: { partitions: signatures, unplaced: noRows } },
    asRead: {
      ...now,
      partitions: now.partitions.with(unread.map((start) => [start, before.content.partitions.get(start)])),
    },
  };
}

/** The inputs within bounded reach of which it reads some columns, and whose rows can change in place. */
async function partlyRead(compiled: Compiled, model: Model, { unit, abilities }: Job): Promise<Watch[]> {
  const mayChange = (input: string): boolean => {
    const node = compiled.find(input);
    return input !== unit.name && !(node?.kind === "source" && node.appendOnly);
  };
  const inputs = edgesOf(unit).flatMap(({ input, clock }) => (clock && mayChange(input) ? input : []));
  const layout = inputs.length > 0 ? await compiled.layout(model, unit) : undefined;
  const watches = layout && !layout.readsOrder ? watchesOf(layout.stages) : [];
  return watches.flatMap(({ scan, read: own, ...rest }) => {
    const read = scan.columns.filter(({ name }) => findNamed(own, name) || sameName(name, scan.clock?.column ?? ""));
    return inputs.includes(scan.input) && read.length < scan.columns.length && canHash(abilities, read)
      ? { ...rest, scan, read }
      : [];
  });
}

/** Gives the record with those provenances moved on, and the readings to store with it. */
export async function* pastUnread(
  compiled: Compiled,
  model: Model,
  situation: Situation,
  job: Job,
): Planner<Pick<Job, "readings"> & { readonly stored: Found | undefined }> {
  const { unit, inputs, flags, abilities, scope, basis, open, stored } = job;
  // On a cluster, each further statement costs as much as writing a partition.
  const pays = abilities.isEmbedded || flags.preferIncrements;
  if (!pays || flags.dryRun || scope.kind !== "stale" || open?.length === 0)
    return { stored, readings: stored?.readings };

  const [readings, asRead] = [new Map<string, Reading>(), new Map<string, InputState>()];
  for (const watch of await partlyRead(compiled, model, job)) {
    const { input, clock } = watch.scan;
    const [now, known] = [inputs.get(input), stored?.readings?.[input]];
    if (!now || !clock) continue;
    const { column, grain } = clock;
    const code = digest([column, grain, watch.read, ...codingKey(clock)]);
    const blank = { code, clock: { column, grain, ...codingOf(clock) }, content: noContent, signatures: noContent };
    const found = yield* reread(situation, watch, known?.code === code && !flags.rescan ? known : blank, now.content);
    readings.set(input, found.reading);
    if (found.asRead.partitions !== now.content.partitions) asRead.set(input, { content: found.asRead });
  }
  const all: Readings = Object.fromEntries(readings);
  if (!stored) return { stored, readings: all };

  const [then, now] = [new InReach(unit, asRead), new InReach(unit, inputs)];
  const moved = amended(
    stored,
    (built, start) => {
      if (asRead.size === 0 || start === undefined || built.kept || built.code !== unit.code || built.basis !== basis)
        return built;
      const [old, current] = [then.provenance(start).inputs, now.provenance(start).inputs];
      const passed = [...asRead.keys()].filter(
        (input) => built.inputs[input] === old[input] && old[input] !== current[input],
      );
      const inputs = Object.fromEntries(passed.map((input) => [input, current[input] ?? ""]));
      return passed.length === 0 ? built : { ...built, inputs: { ...built.inputs, ...inputs } };
    },
    open,
  );
  const isNew = [...readings].some(([input, reading]) => reading !== stored.readings?.[input]);
  return { stored: { ...moved, readings: all, ...(isNew && { repaired: true }) }, readings: all };
}
