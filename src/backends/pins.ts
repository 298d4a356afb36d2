/**
 * The versions of its inputs that a run has looked at. It reads those versions, whatever is committed meanwhile, so
 * that a table is made of the very rows whose fingerprints its record names.
 */
export class Pins<Version> {
  private versions: Map<string, Version> | undefined;

  /** Outside `work`, nothing is pinned. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    this.versions = new Map();
    try {
      return await work();
    } finally {
      this.versions = undefined;
    }
  }

  get active(): boolean {
    return this.versions !== undefined;
  }

  get(key: string): Version | undefined {
    return this.versions?.get(key);
  }

  /** Undefined lets the newest version be read. */
  set(key: string, version: Version | undefined): void {
    if (version === undefined) this.versions?.delete(key);
    else this.versions?.set(key, version);
  }

  clear(): void {
    this.versions?.clear();
  }
}
