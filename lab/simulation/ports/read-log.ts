import type { Millis, Node } from '../../../shared/core/model/resources.js';

/** `pods` are named by their node. */
export type ReadKind = 'node' | 'lease' | 'pods' | 'attachment' | 'group';

interface Read {
  at: Millis;
  /** The answer, if Nodes were read. */
  nodes: readonly Node[];
}

/** The latest read of each object, and of each kind as a whole. */
export class ReadLog {
  readonly #reads: Map<string, Read>;
  readonly #from: Millis;

  constructor(reads = new Map<string, Read>(), from = -Infinity) {
    this.#reads = reads;
    this.#from = from;
  }

  /** With no `name`, the read covered everything of its kind. */
  note(at: Millis, kind: ReadKind, name = '*', nodes: readonly Node[] = []): void {
    this.#reads.set(`${kind} ${name}`, { at, nodes });
  }

  /** Minus infinity if that has not been read. */
  last(kind: ReadKind, name?: string): Millis {
    return this.#find(kind, name)?.at ?? -Infinity;
  }

  has(kind: ReadKind, name?: string): boolean {
    return this.#find(kind, name) !== undefined;
  }

  node(name: string): Node | undefined {
    return this.#find('node', name)?.nodes.find((node) => node.name === name);
  }

  /** A copy, in which an earlier read counts as not made. */
  since(from: Millis): ReadLog {
    return new ReadLog(new Map(this.#reads), from);
  }

  /** A read by name is the one that the engine goes by. */
  #find(kind: ReadKind, name = '*'): Read | undefined {
    const read = this.#reads.get(`${kind} ${name}`) ?? this.#reads.get(`${kind} *`);
    return read && read.at >= this.#from ? read : undefined;
  }
}
