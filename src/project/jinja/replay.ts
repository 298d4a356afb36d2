/** Lets a template, which runs synchronously, wait for the database. */
import { failure } from "../../core/diagnostic.js";
import { journaled } from "./journal.js";

/**
 * A `key`, such as the SQL, says which request is meant. Without one it is known by its place in the order, which
 * shifts if another template has meanwhile changed a value that both share.
 */
export interface Wait {
  /** Gives the result of `request`, or throws what it was rejected with. */
  <T>(request: () => Promise<T>, key?: string): T;
  /** For an effect that has no answer, such as a message. It is made once, and costs no replay. */
  once(effect: () => void, key?: string): void;
}

const mostRequests = 5000;

class Pending {
  constructor(
    readonly answer: Promise<unknown>,
    readonly key: string,
  ) {}
}

/** Says how often it has been given each key before. */
function counter(): (key: string) => number {
  const counts = new Map<string, number>();
  return (key) => counts.set(key, (counts.get(key) ?? -1) + 1).get(key) ?? 0;
}

/**
 * Runs `attempt` until it needs an answer that is not there yet, awaits that, and starts it again with the earlier
 * answers, so that each request is made once. Any other effect of `attempt` must go through `wait` as well.
 */
export async function withReplay<T>(attempt: (wait: Wait) => T): Promise<T> {
  const answers = new Map<string, PromiseSettledResult<unknown>[]>();
  const made = new Map<string, number>();
  for (let requests = 0; requests <= mostRequests; requests++) {
    const [asked, reached] = [counter(), counter()];
    const wait = <Answer>(request: () => Promise<Answer>, key = ""): Answer => {
      const at = asked(key);
      const known = answers.get(key)?.[at];
      if (!known) throw new Pending(request(), key);
      if (known.status === "rejected") throw known.reason;
      return known.value as Answer;
    };
    const once = (effect: () => void, key = ""): void => {
      const at = reached(key);
      if (at < (made.get(key) ?? 0)) return;
      effect();
      made.set(key, at + 1);
    };
    try {
      return journaled(
        () => attempt(Object.assign(wait, { once })),
        (thrown) => thrown instanceof Pending,
      );
    } catch (thrown) {
      if (!(thrown instanceof Pending)) throw thrown;
      answers.set(thrown.key, [...(answers.get(thrown.key) ?? []), ...(await Promise.allSettled([thrown.answer]))]);
    }
  }
  throw failure({
    code: "template-error",
    message: `A template ran more than ${mostRequests} queries.`,
    help: "Do the work in fewer queries.",
  });
}
