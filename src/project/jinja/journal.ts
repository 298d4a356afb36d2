/** Takes back what a template has changed in lists and dicts. Some outlive it, as `graph` does, in which packages keep state. */

type Container = unknown[] | Map<unknown, unknown>;

/** How to restore each that the running attempt has changed. Rendering is synchronous, so one serves all templates. */
let journal: Map<Container, () => void> | undefined;

function restorer(container: Container): () => void {
  if (Array.isArray(container)) {
    const items = [...container];
    return () => Object.assign(container, items, { length: items.length });
  }
  const entries = [...container];
  return () => {
    container.clear();
    for (const [key, item] of entries) container.set(key, item);
  };
}

/** Call it before changing the container. */
export function changing<T extends Container>(container: T): T {
  if (journal && !journal.has(container)) journal.set(container, restorer(container));
  return container;
}

/** If `work` throws something for which `isUndone` holds, its changes are taken back. */
export function journaled<T>(work: () => T, isUndone: (thrown: unknown) => boolean): T {
  const [outer, own] = [journal, new Map<Container, () => void>()];
  journal = own;
  try {
    return work();
  } catch (thrown) {
    if (isUndone(thrown)) for (const restore of own.values()) restore();
    throw thrown;
  } finally {
    journal = outer;
  }
}
