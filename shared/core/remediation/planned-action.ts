// What a plan is made of, and the parts that several remediations share.
import { vmName } from '../describe/names.js';
import { diskOnHost, type Diagnosis } from '../diagnosis/diagnose.js';
import type { Attachment, DiskId, Millis, Vm } from '../model/resources.js';
import type { Step } from '../schemas/finding.js';
import type { ClusterState } from '../state/cluster-state.js';
import { liveAttachments, namingAt, type Disk, type DiskOnHost, type Host } from '../state/host.js';
import type { VmStatus } from '../state/vm-status.js';
import type { Write } from './actions.js';
import { recentAttachLeft } from './guards.js';

/** A condition that holds an action back. */
export interface Wait {
  /** How a plan displays it, if it does. */
  step?: Omit<Step, 'action'>;
  /** When it may be over, and how the audit trail names it. Without this, the usual polling applies. */
  recheck?: { after: Millis; reason: string };
}

export interface PlannedAction {
  disk: Disk;
  /** Absent where there is only something to wait for. */
  write?: Write;
  /** The write is due if there are none. */
  waits: Wait[];
  /** A pod's deletion that comes after the cloud detach, and not before it as usual. */
  followsDetach?: true;
  /** A fail-over's taints: the plain one on other stopped nodes and on its own before its pods are deleted, and out-of-service after. */
  taintOrder?: 'elsewhere' | 'first' | 'last';
  /** A detach from a running guest that waits for nothing but our plain taint, or is due on the strength of it. */
  needsTaint?: boolean;
  /** The plain taint around such a detach, or its removal. */
  guardsDetach?: true;
}

export interface PlannerInput {
  state: ClusterState;
  host: Host;
  status: VmStatus;
  /** The remediations that may run, and no others. */
  authorised: readonly Diagnosis[];
  /** Disks that would move too, if another node could take their pods. */
  awaitingNode?: ReadonlySet<Disk>;
  /** Disks whose one approved write has been sent. */
  consumed?: ReadonlySet<DiskId>;
  /** What to call each approved disk's snapshot. */
  snapshotNames?: ReadonlyMap<DiskId, string>;
}

/** One disk's remediation on this host. */
export interface Task {
  diagnosis: Diagnosis;
  at: DiskOnHost;
}

/** A wait that a plan does not display, such as for an earlier action to take effect. */
export const NOT_YET: Wait = {};

export function watch(target: string, description: string, after?: Millis, reason = ''): Wait {
  return { step: { target, description }, recheck: after === undefined ? undefined : { after, reason } };
}

export function tasksOf({ authorised, host }: PlannerInput): Task[] {
  return authorised.flatMap((diagnosis) => {
    const at = diskOnHost(diagnosis, host);
    return at ? [{ diagnosis, at }] : [];
  });
}

export function deleteAttachments(at: DiskOnHost, waits: Wait[]): PlannedAction[] {
  return liveAttachments(at).map((attachment) => ({
    disk: at.disk,
    write: { action: 'delete-attachment', attachment, disks: [at.disk.id] },
    waits,
  }));
}

/** Cuts short the attacher's backoff of up to five minutes, on each VolumeAttachment where it has failed. */
export function retries(disk: Disk, waits: Wait[]): PlannedAction[] {
  return disk.hosts
    .flatMap(({ attachments }) => attachments)
    .filter(({ attached, deletedAt }) => !attached || deletedAt !== undefined)
    .map((attachment) => ({ disk, write: { action: 'retry-attach', attachment, disks: [disk.id] }, waits }));
}

/** The provider's API is shared with the CSI driver, whose operation may be the one in progress. */
export function untilIdle({ diagnosis, at: { host } }: Task): Wait[] {
  if (!host.vm?.busy || diagnosis.escalated) return [];
  const vm = vmName(host);
  const reason = `the operation on VM ${vm} to end. Only a plan made with --escalate writes to a busy VM`;
  const { stalled } = diagnosis.state.context.policy.timings;
  return [watch(vm, `Wait until VM ${vm} has no operation in progress`, stalled, reason)];
}

/** Until the cloud cannot be lagging behind the attach of any of these. */
export function untilCloudShowsAttach({ diagnosis: { state }, at }: Task, attachments: Attachment[]): Wait[] {
  const { timings } = state.context.policy;
  const left = recentAttachLeft(attachments, state.evidence.now, timings);
  if (left === 0) return [];
  const step = 'Check again later where the disk is, since the cloud can lag behind a recent attach';
  const reason = 'a later read of the cloud, in case the disk has just been attached';
  // A longer wait would be left to the resync, which a local `fix` does not have.
  return [watch(vmName(at.host), step, Math.min(left, timings.confirmationDelay), reason)];
}

/** A detach that names no VM would take the disk from one to which it has just moved. */
export function untilCloudShowsHolder(task: Task): Wait[] {
  const { diagnosis, at } = task;
  if (!namingAt(diagnosis.state.context, at).detachIgnoresHolder) return [];
  const elsewhere = at.disk.hosts.filter((other) => other !== at).flatMap(liveAttachments);
  // One that is still failing changes at every retry, and only this detach can end that.
  const finished = elsewhere.filter(({ attached }) => attached);
  return untilCloudShowsAttach(task, finished);
}

export function cloudWrite(
  action: Extract<Write, { vm: Vm }>['action'],
  task: Task,
  waits: Wait[],
): PlannedAction[] {
  const { disk, host } = task.at;
  if (!host.vm) return [];
  return [
    { disk, write: { action, vm: host.vm, disks: [disk.id] }, waits: [...waits, ...untilIdle(task)] },
    ...(action === 'power-off' ? [] : retries(disk, [NOT_YET])),
  ];
}
