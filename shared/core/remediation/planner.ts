// The one planner. Findings display its list, and a reconcile sends the part of that list that is due.
import { vmName } from '../describe/names.js';
import { failsOver } from '../diagnosis/diagnose.js';
import { isForcedMove } from '../diagnosis/hung-vms.js';
import { isDown, isFailing, liveAttachments, type Disk } from '../state/host.js';
import { isOperationPending } from '../state/vm-status.js';
import { objectOf, orderOf, type Write } from './actions.js';
import { isAllowed } from './authorise.js';
import { movingDisks, planFailOver, planForcedMove, untilProvenOff } from './fail-over.js';
import {
  cloudWrite,
  deleteAttachments,
  NOT_YET,
  retries,
  tasksOf,
  untilCloudShowsAttach,
  untilCloudShowsHolder,
  watch,
  type PlannedAction,
  type PlannerInput,
  type Task,
} from './planned-action.js';
import { planRelease, untilConfirmed } from './release.js';
import { withSnapshots } from './snapshots.js';

function planTask(input: PlannerInput, task: Task, moving: Set<Disk>): PlannedAction[] {
  const { host, consumed } = input;
  const { remediation, verdict, disk } = task.diagnosis;
  const once = verdict === 'approve' && consumed?.has(disk.id) ? [NOT_YET] : [];
  const whileRunning = [...(isDown(host) ? [NOT_YET] : []), ...once];
  if (isForcedMove(task.diagnosis)) return planForcedMove(input, task, once);
  if (failsOver(task.diagnosis, task.at)) {
    const powerOff = remediation === 'power-off' ? cloudWrite('power-off', task, whileRunning) : [];
    return [...powerOff, ...planFailOver(input, task, moving, once)];
  }
  const off = isDown(host)
    ? [...untilProvenOff(input), ...(host.power === 'gone' ? [NOT_YET] : [])]
    : undefined;
  switch (remediation) {
    case 'release': {
      const waits = [...untilCloudShowsHolder(task), ...once];
      return off
        ? cloudWrite('detach', task, [...off, ...waits])
        : planRelease(input, task, 'detach', [...untilConfirmed(input, task), ...waits]);
    }
    case 'force-detach':
      return off
        ? cloudWrite('force-detach', task, [...off, ...once])
        : planRelease(input, task, 'force-detach', once);
    case 'reapply':
      return cloudWrite('reapply', task, whileRunning);
    case 'delete-attachment':
      return deleteAttachments(task.at, [
        ...untilCloudShowsAttach(task, liveAttachments(task.at)),
        ...whileRunning,
      ]);
    default: {
      const again = watch(vmName(host), `Check VM ${vmName(host)} again in a few seconds`);
      return verdict === 'wait' ? [{ disk, waits: [again] }] : [];
    }
  }
}

/** A VM takes one operation at a time, so only the first kind of cloud write goes, and only after the backoff. */
function oneCloudWriteAtATime(plan: PlannedAction[], { state, status }: PlannerInput): PlannedAction[] {
  const isDueCloudWrite = ({ write, waits }: PlannedAction): boolean =>
    write !== undefined && 'vm' in write && waits.length === 0;
  const first = plan.find(isDueCloudWrite)?.write?.action;
  const after = (status.nextCloudWriteAt ?? 0) - state.evidence.now;
  const backoff =
    after > 0 ? [{ recheck: { after, reason: 'the last write to the VM to take effect' } }] : [];
  return plan.map((one) =>
    isDueCloudWrite(one) ? { ...one, waits: one.write?.action === first ? backoff : [NOT_YET] } : one,
  );
}

/** The attacher does not learn that the cloud, or a person, has freed a disk on which it kept failing. */
function retriesOfFreedDisks({ state, host, status }: PlannerInput): PlannedAction[] {
  const ours = new Set(status.pendingOperations.map(({ disk }) => disk));
  return (status.failingDisks ?? []).flatMap((id) => {
    const disk = state.disks.get(id);
    if (ours.has(id) || host.power === 'unknown' || !disk?.cloud || disk.hosts.some(({ held }) => held))
      return [];
    return retries(disk, []).filter(
      ({ write }) => write && 'attachment' in write && isFailing(write.attachment),
    );
  });
}

/** Every action that the remediations on one host take, in order, each with what it still waits for. */
export function planHost(input: PlannerInput): PlannedAction[] {
  const { state, host, status } = input;
  const moving = movingDisks(input);
  const tasks = tasksOf(input);
  const remediations = withSnapshots(
    tasks.flatMap((task) => planTask(input, task, moving)),
    input,
  ).map((one) => {
    const { diagnosis } = tasks.find(({ at }) => at.disk === one.disk) ?? {};
    return one.write && !(diagnosis && isAllowed(one.write.action, diagnosis))
      ? { ...one, waits: [NOT_YET] }
      : one;
  });
  // These follow our own detach or reapply, once that has cleared the way.
  const afterOperations = status.pendingOperations.flatMap((operation) => {
    const disk = state.disks.get(operation.disk);
    return !disk || isOperationPending(operation, host) || disk.hosts.some(({ held }) => held)
      ? []
      : retries(disk, []);
  });
  const rank = ({ write, taintOrder }: PlannedAction): number =>
    taintOrder === 'last' ? orderOf('delete-pod') + 0.5 : orderOf(write?.action ?? 'watch');
  return oneCloudWriteAtATime(
    [...remediations, ...afterOperations, ...retriesOfFreedDisks(input)].sort((a, b) => rank(a) - rank(b)),
    input,
  );
}

/**
 * The writes that are due, one for each object, however many disks need it.
 * They come in stages, each of which is sent only once all of the one before has succeeded.
 */
export function dueStages(plan: readonly PlannedAction[]): Write[][] {
  const stages = new Map<string, Write[]>();
  for (const { write, waits, taintOrder } of plan) {
    if (!write || waits.length > 0) continue;
    const key = `${write.action} ${taintOrder}`;
    const stage = stages.get(key) ?? [];
    const same = stage.find((other) => objectOf(other) === objectOf(write));
    if (same) same.disks = [...same.disks, ...write.disks];
    else stages.set(key, [...stage, { ...write }]);
  }
  return [...stages.values()];
}
