import type { JobPod } from './job.js';

/** Milliseconds: a duration, or a moment counted from the Unix epoch. */
export type Millis = number;

/** A cloud's id for a VM, in the one spelling that its provider gives. Compare with `===`. */
export type VmId = string;

/** A cloud's id for a disk in its provider's spelling, or `<driver>^<handle>` for other drivers. */
export type DiskId = string;

export function otherDriverDiskId(driver: string, handle: string): DiskId {
  return `${driver}^${handle}`;
}

export function isCloudDisk(disk: DiskId): boolean {
  return !disk.includes('^');
}

export const POWER_STATES = [
  'running',
  'starting',
  /** Stopping, deallocating or shutting down: the guest may still write. */
  'stopping',
  'off',
  /** Off, but it may resume from memory with its filesystems mounted. */
  'hibernated',
  /** Terminated, or proven deleted. */
  'gone',
  /** Asked for by id and not found, on a cloud where that alone proves nothing. */
  'not-found',
  'unknown',
] as const;
export type Power = (typeof POWER_STATES)[number];

/** `detaching` covers every way of saying "asked and not finished", such as busy or flagged. */
export type HoldState = 'attaching' | 'attached' | 'detaching';

export interface Vm {
  id: VmId;
  /** Short name for people. */
  name: string;
  /** Tells apart two VMs that had the same id, on clouds that reuse ids. */
  instanceUid?: string;
  /** The precondition that the cloud accepts on a write to this VM. */
  revision?: string;
  power: Power;
  /** The cloud's own word for the power state, such as "deallocated". */
  powerLabel: string;
  /** Why its power is `unknown`, as a clause, if the cloud's record lacks something else that a verdict needs. */
  incomplete?: string;
  /** A time at which the cloud knows that the VM was already off or gone. */
  offSince?: Millis;
  /** It is off because someone asked the cloud for that, and not through a crash, an eviction or its own guest. */
  stoppedOnRequest?: boolean;
  /** An operation on the VM is in progress. */
  busy: boolean;
  /** That operation is its deletion. */
  deleting?: boolean;
  /** The actions that would be refused or would not help, each with a clause on why, such as "is being deleted". */
  ruledOut?: { 'power-off'?: string; reapply?: string };
  /** It reads as hibernated only because it could be. If unstick powered it off, it is off. */
  offIfPoweredOff?: boolean;
  /** The last operation failed. Says nothing about power. */
  failed: boolean;
  providerManaged: boolean;
  /** Spelled as in the `topology.kubernetes.io/zone` label, or in its provider's `zoneLabel`. */
  zone?: string;
  /** Scale sets and cluster tags. Sharing one with a Node's VM makes this VM ours. */
  groups: string[];
  /** Names that its Node is likely to have. Hints, to be confirmed by `providerID`. */
  nodeNames: string[];
  /** What deletes it once it is powered off, such as `Auto Scaling group NAME`. */
  deletedOnStopBy?: string;
  /** The disk that it boots from, where the cloud names one. */
  bootDisk?: DiskId;
  /** Data disks only. `foreignDevice` is as on a `CloudDisk`, for clouds that show it only here. */
  disks: { disk: DiskId; state: HoldState; foreignDevice?: string }[];
  /** It comes from a saved list that does not show a VM's disks. The disks' own records name their holders. */
  omitsDisks?: true;
}

export interface CloudDisk {
  id: DiskId;
  /** Absent for a disk that any zone can attach. */
  zone?: string;
  shared: boolean;
  providerManaged: boolean;
  /** The disk's own record shows that some VM boots from it. */
  osDisk: boolean;
  /** It holds an operating system, as a copy of an OS disk does too. Only its holder shows what it is used as. */
  bootable?: boolean;
  /** It carries the tags that the CSI driver puts on the disks it creates. */
  createdByDriver: boolean;
  /** The disk itself says that its holder is hibernated. */
  frozen: boolean;
  /** `vm` is absent where the cloud hides the holder. */
  holders: { vm?: VmId; state: HoldState }[];
  /** No earlier than the start of its latest attach, where the cloud says. */
  attachedAt?: Millis;
  /** The device name under which it is attached, if the CSI driver does not use that name. */
  foreignDevice?: string;
}

export interface DiskSnapshot {
  id: string;
  /** `taken`: its contents are fixed, so the disk may change. The cloud may still be copying it. */
  state: 'pending' | 'taken' | 'failed';
  /** Why it failed. */
  reason?: string;
}

/** A disk as Kubernetes names it. `handle` keeps its spelling: attachment names are hashed from it. */
export interface DiskRef {
  disk: DiskId;
  driver: string;
  handle: string;
  /** It is spelled as an in-tree plugin's volume, whether or not CSI migration handles it. */
  inTree?: boolean;
}

/** What a write needs in order to hit this very object in this very state. */
export interface Pinned {
  name: string;
  uid: string;
  resourceVersion: string;
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
  addedAt?: Millis;
}

export interface Toleration {
  /** Absent matches every key. */
  key?: string;
  /** Absent matches every value, as the operator `Exists` does. */
  value?: string;
  /** Absent matches every effect. */
  effect?: string;
  seconds?: number;
}

export interface Node extends Pinned {
  /** Absent if `providerID` is missing or names no VM of this cloud. */
  vm?: VmId;
  ready: boolean;
  /** When `ready` last changed, or else when the Node was created. */
  readySince: Millis;
  zone?: string;
  labels?: Readonly<Record<string, string>>;
  taints: Taint[];
  /** `status.volumesInUse`. The kubelet writes it, so it freezes when the VM dies. */
  inUse: DiskRef[];
  /** `status.volumesAttached`. */
  attached: DiskRef[];
  optedOut: boolean;
  providerManaged: boolean;
  /** Its deletion has begun, and a finalizer holds it. */
  deleting?: true;
  /** unstick created it in a deleted Node's place, and no kubelet has taken it over. */
  placeholder?: true;
}

export interface Pod extends Pinned {
  namespace: string;
  node?: string;
  /** `finished` is Succeeded or Failed. Unknown counts as `running`. */
  phase: 'pending' | 'running' | 'finished';
  ready: boolean;
  /** When its Ready condition last changed. */
  readySince?: Millis;
  terminating: boolean;
  /** Its `deletionTimestamp`: when its grace period ends. */
  deletedAt?: Millis;
  finalizers?: string[];
  /** The kubelet has mounted its volumes, so if it is not Ready that is for some other reason. */
  mounted?: boolean;
  /** Why a container has not started, such as ImagePullBackOff. */
  waitingFor?: string;
  /** When it was bound to its node, or else when it was created. */
  scheduledAt: Millis;
  /** Why the scheduler has not placed it. */
  schedulerMessage?: string;
  /** When the scheduler first found no node for it. */
  unschedulableSince?: Millis;
  /** A ReplicaSet that belongs to a Deployment is given as that Deployment. Only a custom resource has a `group`. */
  controller?: { kind: string; name: string; group?: string };
  /** Present if its controller is a Job. */
  inJob?: JobPod;
  /** Its selector or required affinity allows one node only. */
  pinned: boolean;
  /** Read only for a pod with a claim or a disk, and used only to filter a report. */
  labels?: Readonly<Record<string, string>>;
  /** The labels that its node must have. This and the next two are read only for a pod with a claim or a disk. */
  nodeSelector?: Readonly<Record<string, string>>;
  /** A node must meet every requirement of one of these terms. */
  nodeAffinity?: Requirement[][];
  /** The value of its priority class. */
  priority?: number;
  tolerations: Toleration[];
  /** An `ephemeral` claim is owned by the pod and is deleted with it. */
  claims: { name: string; ephemeral: boolean }[];
  inlineDisks: DiskRef[];
  /** What its spec, and so the kubelet's Events, call each claim and inline disk. */
  volumeNames?: { name: string; claim?: string; disk?: DiskId }[];
  optedOut: boolean;
}

export interface Claim {
  namespace: string;
  name: string;
  uid: string;
  labels?: Readonly<Record<string, string>>;
  volume?: string;
  optedOut: boolean;
}

export interface Volume {
  name: string;
  /** Absent for in-tree volumes that are never attached, such as NFS or local. */
  ref?: DiskRef;
  claim?: { namespace: string; name: string };
  /** ReadWriteMany or ReadOnlyMany. */
  multiNode: boolean;
  /** Although it is `multiNode`, several nodes may only read it, and one may write. */
  oneWriter?: true;
  rawBlock: boolean;
  /** Its node affinity allows one node only. */
  pinned: boolean;
  /** A node must meet every requirement of one of these terms. Absent if any node will do. */
  nodeAffinity?: Requirement[][];
  optedOut: boolean;
}

/** On a Node's label or, with the key `metadata.name`, on its name. */
export interface Requirement {
  key: string;
  operator: string;
  values: string[];
}

/** A VolumeAttachment. */
export interface Attachment extends Pinned {
  node: string;
  /** The VM that the driver's node id names, where that id is enough to tell. */
  vm?: VmId;
  driver: string;
  volume?: string;
  inlineDisk?: DiskRef;
  attached: boolean;
  createdAt: Millis;
  /** When the API server last stored a change, such as the end of the attach, to the second. */
  changedAt?: Millis;
  deletedAt?: Millis;
  attachError?: string;
  detachError?: string;
}

export interface NodeLease {
  node: string;
  /** By the node's own clock. */
  renewedAt: Millis;
  /** When the API server stored that renewal, to the second, by our clock. Saved files lack it. */
  storedAt?: Millis;
}

export interface CsiNode {
  node: string;
  /** A driver that states no number of slots has no limit. */
  drivers: { name: string; slots?: number }[];
  /** The kubelet hands in-tree volumes to CSI drivers. */
  migrates: boolean;
}

/** An Event that shows how far a pod has got with its volumes. It may explain a refusal, and never justifies a write. */
export interface PodEvent {
  /** Tells it from the other Events. */
  id: string;
  podUid: string;
  type:
    | 'attach-failed'
    | 'attached'
    | 'mount-failed'
    /** The kubelet gave up waiting, and gives no reason. */
    | 'mount-timed-out'
    | 'changing-owner'
    /** The kubelet is at a step that comes after the mounts. */
    | 'past-mounts'
    /** The kubelet has not come to the mounts. */
    | 'before-mounts'
    | 'kill-failed';
  /** The PersistentVolumes that it names, or the names that the pod's spec gives its volumes. */
  volumes: string[];
  message: string;
  /** When it last happened. */
  at: Millis;
}
