import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "../../core/diagnostic.js";
import { cancelled } from "../embedded/errors.js";

const [MOST_TRIES, FIRST_PAUSE_MILLISECONDS] = [4, 150];

/** The codes with which Node reports a connection that broke, and may hold the next time. */
export const isCut = (code: string): boolean => /^(ECONNRESET|ECONNABORTED|EPIPE|EAI_AGAIN)$/.test(code);

/** Tries again after a pause that doubles, for as long as the error is one that `mayPass`. */
export async function retrying<T>(
  work: () => Promise<T>,
  mayPass: (error: unknown) => boolean,
  signal: AbortSignal | undefined,
): Promise<T> {
  for (let tries = 1; ; tries++) {
    if (signal?.aborted) throw cancelled();
    try {
      return await work();
    } catch (error) {
      if (signal?.aborted) throw cancelled();
      if (tries === MOST_TRIES || !mayPass(error)) throw error;
      await sleep(FIRST_PAUSE_MILLISECONDS * 2 ** (tries - 1) * (0.5 + Math.random()));
    }
  }
}

/** The failure says nothing of what was asked for: the server did not answer, or would not. */
export const isOutOfReach = (error: unknown): boolean =>
  hasCode(error, "unreachable", "login-refused", "missing-bucket", "cancelled");
