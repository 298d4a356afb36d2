/** What was found out about a source's files, batch by batch. Only a batch that has changed is read again. */
import { onDisk, withFetched } from "../../backends/files/globs.js";
import type { ListedFile } from "../../backends/files/listing.js";
import type { Remote } from "../../backends/remote/remote.js";
import { present } from "../../core/diagnostic.js";
import { digest } from "../../core/fingerprint.js";
import type { FileSet } from "../../core/relation.js";

export type Batch = readonly ListedFile[];

/** A finding, and a digest of the files and stamps of each batch that gave it. */
interface Surveyed {
  readonly survey: unknown;
  readonly batches: readonly string[];
}

/** Types, the first lines of CSV files, and the names of columns. */
type Topic = "surveys" | "headers" | "samples";

export type Findings = Readonly<Partial<Record<Topic, readonly Surveyed[]>>>;

export class Surveys {
  private readonly found = new Map<Topic, Map<string, { survey: unknown; batches: string[] }>>();

  constructor(
    private readonly remote: Remote,
    private readonly before: Findings,
  ) {}

  /** For the next command. */
  get findings(): Findings {
    return Object.fromEntries([...this.found].map(([topic, distinct]) => [topic, [...distinct.values()]]));
  }

  /** Each distinct finding once, in the order of the files. `look` gives one for each batch, whose files are on disk. */
  async ofAll<Finding>(
    topic: Topic,
    files: FileSet,
    batches: readonly Batch[],
    look: (batches: readonly Batch[]) => Promise<readonly Finding[]>,
  ): Promise<Finding[]> {
    const keys = new Map(batches.map((batch) => [batch, digest([files.format, files.delimiter, batch])]));
    const known = new Map(this.before[topic]?.flatMap(({ survey, batches: had }) => had.map((key) => [key, survey])));
    const unknown = batches.filter((batch) => !known.has(present(keys.get(batch))));
    if (unknown.length > 0) {
      await withFetched(this.remote, files, unknown, async (group) => {
        for (const [at, finding] of (await look(group)).entries())
          known.set(present(keys.get(present(group[at]))), finding);
      });
    }
    const [all, own] = [this.found.get(topic) ?? new Map(), new Map<string, Finding>()];
    for (const key of keys.values()) {
      const [survey, text] = [known.get(key) as Finding, JSON.stringify(known.get(key))];
      if (!all.get(text)?.batches.push(key)) all.set(text, { survey, batches: [key] });
      own.set(text, survey);
    }
    this.found.set(topic, all);
    return [...own.values()];
  }

  /** The same, where `look` is given one batch at a time, as DuckDB reads it. */
  ofEach<Finding>(
    topic: Topic,
    files: FileSet,
    batches: readonly Batch[],
    look: (local: ReturnType<typeof onDisk>, batch: Batch) => Promise<Finding>,
  ): Promise<Finding[]> {
    return this.ofAll(topic, files, batches, async (group) => {
      const findings: Finding[] = [];
      for (const batch of group) findings.push(await look(onDisk(this.remote, files, batch), batch));
      return findings;
    });
  }
}
