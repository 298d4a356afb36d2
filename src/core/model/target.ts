interface Named {
  readonly name: string;
  readonly schema: string;
}

export interface Attachment {
  readonly path: string;
  readonly alias?: string | undefined;
  readonly readOnly?: boolean | undefined;
  /** Further options of ATTACH, in SQL, such as `TYPE sqlite`. */
  readonly options?: readonly string[] | undefined;
}

export interface DuckDbTarget extends Named {
  readonly type: "duckdb";
  /** An absolute path, or `:memory:`. */
  readonly database: string;
  /** Absolute: where each command that writes leaves a copy of the database for readers. */
  readonly publish?: string | undefined;
  readonly settings?: Readonly<Record<string, string>> | undefined;
  /** Set on every connection. Only so can another tool's project leave UTC. */
  readonly sessionSettings?: Readonly<Record<string, string>> | undefined;
  readonly extensions?: readonly string[] | undefined;
  /** The repository of each extension that is not from DuckDB's own. */
  readonly extensionSources?: Readonly<Record<string, string>> | undefined;
  /** CREATE SECRET statements. Never print or store them. */
  readonly createSecrets?: readonly string[] | undefined;
  readonly attach?: readonly Attachment[] | undefined;
}

export interface SparkTarget extends Named {
  readonly type: "spark";
  readonly host: string;
  readonly port: number;
  /** The first two are Thrift. */
  readonly transport: "tcp" | "http" | "connect";
  readonly httpPath?: string | undefined;
  /** `ca` is the absolute path of a PEM file. */
  readonly tls?: { readonly ca?: string | undefined } | undefined;
  readonly user?: string | undefined;
  /** Secrets: never print or store a target whole. */
  readonly password?: string | undefined;
  readonly token?: string | undefined;
  /** Of Spark Connect: further headers for each request, which may be secrets too, and the client's name. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  readonly userAgent?: string | undefined;
  readonly catalog?: string | undefined;
  /** An absolute folder that both ingot and the server can see, for loading through Parquet. */
  readonly staging?: string | undefined;
  readonly connectTimeoutSeconds?: number | undefined;
  readonly queryTimeoutSeconds?: number | undefined;
}

export interface DeltaTarget extends Named {
  readonly type: "delta";
  /** Absolute, or in S3. Tables are at `<path>/<schema>/<table>`. */
  readonly path: string;
  readonly settings?: Readonly<Record<string, string>> | undefined;
}

export type Target = DuckDbTarget | SparkTarget | DeltaTarget;
