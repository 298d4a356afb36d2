import type { Stream } from "./io.js";

/** Stdout, with backpressure, and with the knowledge of whether anyone still reads it. */
export class Output {
  private readonly left = new AbortController();
  /** Aborted when the reader closes the pipe, as `head` does. */
  readonly readerLeft = this.left.signal;
  hasWritten = false;

  constructor(private readonly stream: Stream) {
    // Each write hears of its own failure. Without a listener Node would throw it a second time.
    stream.on("error", () => {});
  }

  write(chunk: string | Uint8Array): Promise<void> {
    this.hasWritten ||= chunk.length > 0;
    return new Promise((resolve, reject) => {
      this.stream.write(chunk, (error: NodeJS.ErrnoException | null | undefined) => {
        if (error?.code === "EPIPE") this.left.abort();
        if (error) reject(error);
        else resolve();
      });
    });
  }
}
