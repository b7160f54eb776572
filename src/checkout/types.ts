/** A file's path from the checkout's folder, and the hash of its content. */
export interface HashedFile {
  path: string;
  hash: string;
}

/** The working files at one moment. */
export interface CheckoutSnapshot {
  /** A git tree of the whole repository. Absent for a project with no git, and in what release 0.1.0 stored. */
  tree?: string;
  /** The files that the tree does not hold, such as those of a submodule. With no tree, these are all the files. */
  files: HashedFile[];
  /** Submodules and nested repositories, each with its commit for a hash. */
  repositories?: HashedFile[];
}

/** The working files on this machine. An instance may look at them only once, so make another after they change. */
export interface Checkout {
  /** Takes a snapshot that stays valid for as long as the project lasts. */
  capture(): Promise<CheckoutSnapshot>;
  /** The paths that differ from a snapshot. It writes nothing to the project. */
  changedSince(snapshot: CheckoutSnapshot): Promise<string[]>;
  /** The paths of the files that git does not ignore, and that have one of these names. */
  named(names: string[]): Promise<string[]>;
}
