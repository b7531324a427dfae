// The planner's actions for moving pods off a VM, once it is off or a person has forced that.
import { vmName } from '../describe/names.js';
import { duration } from '../describe/text.js';
import { failsOver } from '../diagnosis/diagnose.js';
import { isForcedMove, isOffHost } from '../diagnosis/hung-vms.js';
import { isManaged } from '../diagnosis/stuck.js';
import type { Pod } from '../model/resources.js';
import type { ClusterState } from '../state/cluster-state.js';
import {
  detachAskedAt,
  isDown,
  isWanted,
  liveAttachments,
  namingAt,
  type Disk,
  type DiskOnHost,
} from '../state/host.js';
import {
  areAllFree,
  isBeingEvicted,
  isOutOfService,
  mayTaint,
  ourTaintOn,
  taintedSince,
} from '../state/taint.js';
import { isSupportedAt, type Write } from './actions.js';
import { leaseCheckLeft, restartLeft, stalenessLeft } from './guards.js';
import {
  cloudWrite,
  deleteAttachments,
  NOT_YET,
  tasksOf,
  untilCloudShowsHolder,
  watch,
  type PlannedAction,
  type PlannerInput,
  type Task,
  type Wait,
} from './planned-action.js';

/** Drops each disk that shares a pod with a disk that must stay, until none is left to drop. */
function movableTogether(tasks: Task[], state: ClusterState): Set<Disk> {
  const moving = new Set(tasks.map(({ at }) => at.disk));
  const movesWhole = (pod: Pod): boolean =>
    state.disksOf(pod).every((disk) => moving.has(disk) || !isManaged(disk));
  const kept = tasks.filter(({ at }) => at.pods.every(movesWhole));
  return kept.length === tasks.length ? moving : movableTogether(kept, state);
}

export function movingDisks(input: PlannerInput): Set<Disk> {
  const tasks = tasksOf(input).filter(({ diagnosis, at }) => failsOver(diagnosis, at));
  return movableTogether(tasks, input.state);
}

/** Whether our taint may be, or stay, on this node. */
export function isTaintJustified(input: PlannerInput, moving = movingDisks(input)): boolean {
  const awaitsNode = (disk: Disk): boolean => input.awaitingNode?.has(disk) ?? false;
  return mayTaint(input.host, (disk) => moving.has(disk) || awaitsNode(disk));
}

/**
 * With its Node deleted, the attach/detach controller goes on believing a disk mounted, and sees that its
 * VolumeAttachment has gone only at its next reread, up to a minute later. Any Node of that name ends the belief,
 * for all the disks there.
 */
function needsPlaceholder({ state, host }: PlannerInput, at: DiskOnHost, moving: Set<Disk>): boolean {
  return (
    state.context.policy.allowPlaceholderNodes &&
    host.power === 'gone' &&
    !host.node &&
    state.evidence.history.vacantNames?.has(host.nodeName ?? '') === true &&
    isWanted(at) &&
    areAllFree(host, (disk) => moving.has(disk))
  );
}

/** Nothing is taken from a VM until it is off and its Lease has confirmed that. */
export function untilProvenOff({ state, host, status }: PlannerInput): Wait[] {
  const { timings } = state.context.policy;
  const node = host.nodeName ?? vmName(host);
  if (!isDown(host))
    return [
      watch(node, `Wait until VM ${vmName(host)} is off and its kubelet has stopped renewing its Lease`),
    ];
  // With no second witness the Lease's own times are not trusted: it must be seen unchanged since the statement.
  const left = host.stated
    ? Math.max(0, host.lease ? host.stated.at + timings.leaseUnchanged - state.evidence.now : 0)
    : leaseCheckLeft(host, status, state.evidence.now, timings);
  const step = `Check for ${duration(timings.leaseUnchanged)} that node ${node} does not renew its Lease`;
  const stale = Math.max(
    ...[stalenessLeft, restartLeft].map((guard) => guard(host, status, state.evidence.now, timings)),
  );
  if (stale > left && !host.stated) {
    const again = `Check that VM ${vmName(host)} is still off ${duration(timings.powerStaleness)} after it was last seen running`;
    return [watch(node, again, stale, 'a later read of the VM, in case it has just restarted')];
  }
  return left > 0 ? [watch(node, step, left, "the node's Lease to confirm that its kubelet is silent")] : [];
}

/** An eviction deletes by name, so if we went first it would hit the replacement. One that never comes is given up on. */
function untilEvicted({ state, host: { node }, status }: PlannerInput, { at }: Task): Wait[] {
  const { now } = state.evidence;
  const { confirmationDelay, firstPoll } = state.context.policy.timings;
  if (!node || now - (status.evictionSeenAt ?? now) >= confirmationDelay) return [];
  const recheck = { after: firstPoll / 2, reason: "the eviction that someone's NoExecute taint has begun" };
  return at.pods.some((pod) => isBeingEvicted(pod, node, now, firstPoll)) ? [{ recheck }] : [];
}

/** Whether the cloud detach from a dead VM falls to us, because the CSI driver will not do it. */
function isDetachOurs(
  { at, diagnosis }: Task,
  isLeftToController: boolean,
  { evidence, context }: ClusterState,
): boolean {
  const naming = namingAt(context, at);
  if (!isSupportedAt('detach', [at], context)) return false;
  // Only a finding with a doubt states that risk, and waits for a person.
  if (naming.detachIgnoresHolder && !diagnosis.doubt) return false;
  if (!at.held || at.host.power === 'gone' || (at.held === 'detaching' && !at.host.vm?.failed)) return false;
  // The node plugin finds devices by the LUN in a live VolumeAttachment, and could mount another disk.
  if (liveAttachments(at).length > 0) return false;
  const askedAt = detachAskedAt(at);
  if (askedAt !== undefined) return evidence.now - askedAt >= context.policy.timings.gracePeriod;
  return !(at.listedAttached && isLeftToController);
}

/** Makes Kubernetes let go of a dead VM's disk. `once` holds back a risky write that has been sent already. */
export function planFailOver(
  input: PlannerInput,
  task: Task,
  moving: Set<Disk>,
  once: Wait[],
): PlannedAction[] {
  const { state, host, status } = input;
  const { now, history } = state.evidence;
  const { timings } = state.context.policy;
  const { node, lease } = host;
  const { at, diagnosis } = task;
  const { disk } = at;
  const name = host.nodeName ?? vmName(host);
  const off = untilProvenOff(input);
  if (!moving.has(disk))
    return [{ disk, waits: [...off, watch(name, "Wait until the pod's other disks are safe to move too")] }];

  const wasTainted = node !== undefined && isOutOfService(node);
  const anyIsWanted = host.disks.some((other) => moving.has(other.disk) && isWanted(other));
  const taints =
    !wasTainted && anyIsWanted && !history.taintDenied?.has(name) && isTaintJustified(input, moving);
  const byTaint = wasTainted || taints;
  // The controller reacts to the taint within a second. If it has not for minutes, it is not going to.
  const reliedOnSince = Math.max(
    taintedSince(node, now),
    Math.min(...status.firstSeen.map((seen) => seen.at)),
  );
  const isOverdue = !taints && now - reliedOnSince >= timings.gracePeriod;
  const isLeftToController = byTaint && (at.pods.length > 0 || !isOverdue);

  const waits = [...off];
  // Without the taint the scheduler would put the pods straight back on a node that looks Ready.
  if (!byTaint && node?.ready && !ourTaintOn(node) && isWanted(at)) {
    const reason = 'the node to turn NotReady, since the taint cannot be used';
    waits.push(watch(name, `Wait until node ${name} is NotReady`, timings.lastPoll / 2, reason));
  }
  waits.push(...untilEvicted(input, task));

  const plan: PlannedAction[] = [];
  const add = (write: Write, until: Wait[]): void => void plan.push({ disk, write, waits: until });
  const disks = [disk.id];
  const isTaintedForIt = taints && isWanted(at);
  if (node && isTaintedForIt) {
    // If the reconcile died with a pod still under the out-of-service taint, the VM could start and mount its disk.
    const taintOrder = history.plainTaintDenied?.has(name) ? undefined : 'last';
    if (taintOrder && at.pods.length > 0 && !ourTaintOn(node))
      plan.push({
        disk,
        write: { action: 'taint-node', node, plain: true, disks },
        waits,
        taintOrder: 'first',
      });
    plan.push({ disk, write: { action: 'taint-node', node, lease, disks }, waits, taintOrder });
  }
  for (const pod of at.pods) add({ action: 'delete-pod', pod, disks }, waits);
  if (!isLeftToController) plan.push(...deleteAttachments(at, waits));
  if (needsPlaceholder(input, at, moving)) add({ action: 'placeholder-node', name, disks }, waits);
  if (diagnosis.remediation === 'force-detach') {
    const untilDeleted = liveAttachments(at).length > 0 ? [NOT_YET] : [];
    plan.push(...cloudWrite('force-detach', task, [...waits, ...untilDeleted, ...once]));
  } else if (isDetachOurs(task, isLeftToController, state))
    plan.push(...cloudWrite('detach', task, [...waits, ...untilCloudShowsHolder(task)]));
  // `reasonToRemoveTaint` says when, since the taint must go even where no plan can be made.
  if (node && (isTaintedForIt || ourTaintOn(node)))
    add({ action: 'untaint-node', node, disks }, [...waits, NOT_YET]);

  if (plan.length > 0) return plan;
  const letGo = watch(name, `Wait for Kubernetes and the CSI driver to detach the disk from node ${name}`);
  return [{ disk, waits: waits.length > 0 ? waits : [letGo] }];
}

/** A short operation must not pass for a hung one. */
function untilSeenHung({ state, host, status }: PlannerInput): Wait[] {
  const { now } = state.evidence;
  const { gracePeriod } = state.context.policy.timings;
  const vm = vmName(host);
  const left = (status.busySince ?? now) + gracePeriod - now;
  const step = `Check that the operation on VM ${vm} has not ended after ${duration(gracePeriod)}`;
  return left > 0 ? [watch(vm, step, left, "the VM's operation to prove hung")] : [];
}

/**
 * Takes a disk from a guest that may be running. The taint would let Kubernetes detach its other disks too, so
 * it is not used, and a pod is deleted only once the cloud shows all its disks off the VM.
 */
export function planForcedMove(input: PlannerInput, task: Task, once: Wait[]): PlannedAction[] {
  const { at } = task;
  const { disk, host } = at;
  const vm = vmName(host);
  const forced = tasksOf(input).filter(({ diagnosis }) => isForcedMove(diagnosis));
  if (!movableTogether(forced, input.state).has(disk))
    return [{ disk, waits: [watch(vm, "Wait until the pod's other disks are safe to move too")] }];
  const deletions = at.pods.map((pod): PlannedAction => {
    const isFree = forced.every((other) => !other.at.pods.includes(pod) || isOffHost(other.at));
    const waits = isFree ? untilEvicted(input, task) : [NOT_YET];
    return { disk, write: { action: 'delete-pod', pod, disks: [disk.id] }, waits, followsDetach: true };
  });
  if (isOffHost(at)) return [...deleteAttachments(at, []), ...deletions];
  // Deleting the VolumeAttachment makes the CSI driver detach, so it waits for all that the force-detach does.
  const waits = [...untilSeenHung(input), ...once];
  const untilDeleted = liveAttachments(at).length > 0 ? [NOT_YET] : [];
  return [
    ...deleteAttachments(at, waits),
    ...cloudWrite('force-detach', task, [...waits, ...untilDeleted]),
    ...deletions,
  ];
}
