/** A connection of better-sqlite3, node:sqlite or bun:sqlite. */
export interface Database {
  loadExtension(path: string): unknown;
}

/** The path of the library, for any client that loads SQLite extensions. */
export function getLoadablePath(): string;

/** Adds walkvec's functions to a connection. */
export function load(db: Database): void;
