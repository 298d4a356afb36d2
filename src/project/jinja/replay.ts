/** Lets a template, which runs synchronously, wait for the database. */
import { failure } from "../../core/diagnostic.js";

/** Gives the result of `request`, or throws what it was rejected with. */
export type Wait = <T>(request: () => Promise<T>) => T;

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
  while (answers.length <= mostRequests) {
    let asked = 0;
    try {
      return attempt(<Answer>(request: () => Promise<Answer>): Answer => {
        const known = answers[asked++];
        if (!known) throw new Pending(request());
        if (known.status === "rejected") throw known.reason;
        return known.value as Answer;
      });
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
