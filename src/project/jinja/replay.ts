/** Lets a template, which runs synchronously, wait for the database. */
import { failure } from "../../core/diagnostic.js";

export interface Wait {
  /** Gives the result of `request`, or throws what it was rejected with. */
  <T>(request: () => Promise<T>): T;
  /** For an effect that has no answer, such as a message. It is made once, and costs no replay. */
  once(effect: () => void): void;
}

const mostRequests = 5000;

class Pending {
  readonly answer: Promise<unknown>;

  constructor(answer: Promise<unknown>) {
    this.answer = answer;
  }
}

/**
 * Runs `attempt` until it needs an answer that is not there yet, awaits that, and starts it again with the earlier
 * answers in order, so that each request is made once. Any other effect of `attempt` must go through `wait` as well.
 */
export async function withReplay<T>(attempt: (wait: Wait) => T): Promise<T> {
  const answers: PromiseSettledResult<unknown>[] = [];
  let effectsMade = 0;
  while (answers.length <= mostRequests) {
    let [asked, effects] = [0, 0];
    const wait = <Answer>(request: () => Promise<Answer>): Answer => {
      const known = answers[asked++];
      if (!known) throw new Pending(request());
      if (known.status === "rejected") throw known.reason;
      return known.value as Answer;
    };
    const once = (effect: () => void): void => {
      if (++effects <= effectsMade) return;
      effect();
      effectsMade = effects;
    };
    try {
      return attempt(Object.assign(wait, { once }));
    } catch (thrown) {
      if (!(thrown instanceof Pending)) throw thrown;
      answers.push(...(await Promise.allSettled([thrown.answer])));
    }
  }
  throw failure({
    code: "template-error",
    message: `A template ran more than ${mostRequests} queries.`,
    help: "Do the work in fewer queries.",
  });
}
