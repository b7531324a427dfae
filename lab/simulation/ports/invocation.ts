import type { Attachment, DiskId, Millis, Node, Vm, VmId } from '../../../shared/core/model/resources.js';
import type { Write } from './write.js';

type VmReadings = Map<VmId, { vm: Vm; at: Millis; stale: boolean; hadNode: boolean }>;

/** One run of a function, and all that the outside has seen it read. */
export class Invocation {
  readonly number: number;
  readonly purpose: 'event' | 'requeue' | 'resync' | 'person';
  readonly startedAt: Millis;
  endedAt: Millis | undefined;
  /** That release logs no plans, and lacks the later guards. */
  isFirstRelease = false;
  /** The action and target of each step in its latest plan for each VM. It may reconcile several at once. */
  readonly plans = new Map<string, readonly (readonly [string, string])[]>();
  /** The most by which the cloud's answers to it have lagged. */
  cloudLag: Millis = 0;
  crashed = false;
  frozenUntil: Millis = 0;
  /** Its latest reading of each VM, whether that was already out of date, and whether the VM then had a Node. */
  readonly vms: VmReadings = new Map();
  /** Those readings when it handed each write to its adapter. It cannot recall one on a later answer. */
  readonly vmsBefore = new WeakMap<Write, VmReadings>();
  /** When each write left for its service. */
  readonly sentAt = new WeakMap<Write, Millis>();
  /** The `renewedAt` of each Lease as it last read it. */
  readonly leases = new Map<string, Millis>();
  /** The VM in the `providerID` of each Node as it read it, or nothing if the Node was gone. */
  readonly nodeVms = new Map<string, VmId | undefined>();
  /** Each Node as it last read it by name. */
  readonly nodes = new Map<string, Node | undefined>();
  /** Its latest list of the Nodes. */
  listedNodes: readonly Node[] = [];
  /** The disks of the pods on each node, as it last listed them. */
  readonly podDisks = new Map<string, Set<DiskId>>();
  /** Its latest list of the VolumeAttachments. */
  attachments: readonly Attachment[] = [];
  /** The actions whose intent it has stored, and that it has not sent yet. */
  readonly intents: string[] = [];
  readonly #reads = new Map<string, Millis>();

  constructor(number: number, purpose: Invocation['purpose'], startedAt: Millis) {
    this.number = number;
    this.purpose = purpose;
    this.startedAt = startedAt;
  }

  /** With no `name`, the read covered everything of its kind. */
  noteRead(at: Millis, kind: ReadKind, name = '*'): void {
    this.#reads.set(`${kind} ${name}`, at);
  }

  /** A read by name is the one that the engine goes by. Minus infinity if it has never read that. */
  lastRead(kind: ReadKind, name = '*'): Millis {
    return this.#reads.get(`${kind} ${name}`) ?? this.#reads.get(`${kind} *`) ?? -Infinity;
  }

  /** What the read that `lastRead` dates has shown of a Node. */
  shownNode(name: string): Node | undefined {
    return this.nodes.has(name) ? this.nodes.get(name) : this.listedNodes.find((node) => node.name === name);
  }
}

/** `pods` are named by their node. */
export type ReadKind = 'node' | 'lease' | 'pods' | 'attachment' | 'group';
