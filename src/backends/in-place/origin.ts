import type { Fingerprints } from "../../core/fingerprint.js";
import type { Scan } from "../../core/ir/nodes.js";
import type { TableInfo } from "../../core/result.js";
import type { Piece, PieceChoice } from "../backend.js";
import type { Session } from "../embedded/session.js";

/** One relation outside the target, as an embedded DuckDB reads it. The first three are as in `Backend`. */
export interface Origin {
  describe(session: Session): Promise<TableInfo | undefined>;
  pieces(session: Session): Promise<readonly Piece[]>;
  fingerprintPieces(session: Session, choice: PieceChoice): Promise<ReadonlyMap<string, Fingerprints>>;
  /** A FROM item with the scan's columns, good while the session is on loan. Absent where the dialect prints the scan. */
  readonly sql?: ((session: Session, scan: Scan) => Promise<string>) | undefined;
}
