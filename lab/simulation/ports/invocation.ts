import type { Attachment, DiskId, Millis, Node, Vm, VmId } from '../../../shared/core/model/resources.js';
import { ReadLog } from './read-log.js';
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
  /** When each write left for its service, and what had been read by then. */
  readonly sent = new WeakMap<Write, { at: Millis; reads: ReadLog }>();
  /** The `renewedAt` of each Lease as it last read it. */
  readonly leases = new Map<string, Millis>();
  /** The VM in the `providerID` of each Node as it read it, or nothing if the Node was gone. */
  readonly nodeVms = new Map<string, VmId | undefined>();
  /** Each Node as it last read it by name. */
  readonly nodes = new Map<string, Node | undefined>();
  /** The disks of the pods on each node, as it last listed them. */
  readonly podDisks = new Map<string, Set<DiskId>>();
  /** Its latest list of the VolumeAttachments. */
  attachments: readonly Attachment[] = [];
  /** The actions whose intent it has stored, and that it has not sent yet. */
  readonly intents: string[] = [];
  readonly reads = new ReadLog();

  constructor(number: number, purpose: Invocation['purpose'], startedAt: Millis) {
    this.number = number;
    this.purpose = purpose;
    this.startedAt = startedAt;
  }
}
