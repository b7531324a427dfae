import { stepsOf } from '../../core/describe/findings.js';
import type { Diagnosis } from '../../core/diagnosis/diagnose.js';
import { isServiceError, settleAll } from '../../core/model/errors.js';
import type { CommandText } from '../../core/model/provider-naming.js';
import type { Millis } from '../../core/model/resources.js';
import { isOwnTaint, type Write } from '../../core/remediation/actions.js';
import { consumes, grantsOf } from '../../core/remediation/authorise.js';
import { freshUntil } from '../../core/remediation/guards.js';
import { dueStages } from '../../core/remediation/planner.js';
import { actionOf } from '../../core/schemas/finding.js';
import { isDown } from '../../core/state/host.js';
import { mayHaveLanded, type Batch, type WriteResult } from '../executor.js';
import { keepFindings } from '../incidents/events.js';
import { takeAttempts } from '../limits/attempts.js';
import { reasonForPause } from '../limits/controls.js';
import { Deferred } from '../limits/reservation.js';
import { dropWithdrawn } from '../operations/stored-plans.js';
import { pollDelay } from '../queue/scheduling.js';
import { isAdmitted } from './admission.js';
import type { DiagnosedContext } from './context.js';
import { planVm, type ReconcilePlan } from './plan.js';
import { track } from './recovery.js';
import { noteSnapshot } from './snapshots.js';
import { handOverTaints, withStoppedNodes } from './stopped-nodes.js';

export interface Execution {
  /** The plan that was carried out, which leaves out the `exhausted`. */
  plan: ReconcilePlan;
  /** Remediations that have used up their attempts. */
  exhausted: Diagnosis[];
  results: WriteResult[];
  /** How soon something may be due. */
  recheckAfter: Millis[];
  /** Why no write at all may be sent for this VM. */
  held?: CommandText;
}

/** Sends the part of the plan that is due, as far as the pause switch, the attempts and the breaker allow. */
export async function execute(context: DiagnosedContext, plan: ReconcilePlan): Promise<Execution> {
  const { recorder } = context;
  const execution: Execution = { plan, exhausted: [], results: [], recheckAfter: [] };
  if (dueStages(plan.actions).length > 0) {
    execution.held = await reasonForPause(context.records);
    if (execution.held) return execution;
    await dropExhausted(context, execution);
  }
  for (const { after, reason } of execution.plan.actions.flatMap(({ waits }) => waits[0]?.recheck ?? [])) {
    execution.recheckAfter.push(after);
    if (recorder.isFirstOccurrence('waiting', reason))
      recorder.add({ kind: 'waiting', text: `Waiting for ${reason}.` });
  }
  const due = dueStages(execution.plan.actions).flat();
  if (due.length === 0 || !(await isAdmitted(context, due, execution))) return execution;
  if (due.some(({ action }) => action === 'delete-pod')) {
    execution.plan = await withStoppedNodes(context, execution.plan);
    if (execution.plan.scope.stoppedNodes.length > 0) keepFindings(context, execution.plan);
  }
  await send(
    context,
    await withinRateLimit(context, dueStages(execution.plan.actions), execution),
    execution,
  );
  await handOverTaints(context, execution.results);
  return execution;
}

/** A power-off acts on the whole VM, so another disk must not bring about the one that a disk's limit forbids. */
function heldWith({ own, record }: DiagnosedContext, exhausted: readonly Diagnosis[]): Diagnosis[] {
  const isPowerOff = ({ remediation }: Diagnosis): boolean => remediation === 'power-off';
  if (!exhausted.some(isPowerOff)) return [];
  const granted = grantsOf(record.approvals).flatMap((grant) =>
    grant.remediation === 'power-off' && !grant.consumed ? grant.disk : [],
  );
  return own.filter((one) => isPowerOff(one) && !granted.includes(one.disk.id));
}

/** Counts the attempts. Leaving a disk out can take away the taint, and so call for other writes, which count too. */
async function dropExhausted(context: DiagnosedContext, execution: Execution): Promise<void> {
  for (;;) {
    const { actions, input } = execution.plan;
    // A node is not tainted for a release that has no attempt left.
    const imminent = actions.map((one) => (one.needsTaint ? { ...one, waits: [] } : one));
    const exhausted = await takeAttempts(context, dueStages(imminent).flat());
    if (exhausted.size === 0) return;
    execution.exhausted.push(...input.authorised.filter(({ disk }) => exhausted.has(disk.id)));
    execution.plan = planVm(context, [...execution.exhausted, ...heldWith(context, execution.exhausted)]);
    keepFindings(context, execution.plan);
  }
}

/** The stages up to a cloud write that must wait for the rate limit. A pod can move without that write. */
async function withinRateLimit(
  { provider, reservation, lock }: DiagnosedContext,
  stages: Write[][],
  execution: Execution,
): Promise<Write[][]> {
  const paid = stages.findIndex((stage) => stage.some((write) => 'vm' in write || 'disk' in write));
  try {
    for (const write of stages[paid] ?? [])
      await reservation.spend(provider.cost('write', write.disks.length));
    return stages;
  } catch (error) {
    if (!(error instanceof Deferred) || paid === 0) throw error;
    lock.backOff(error);
    execution.recheckAfter.push(0);
    return stages.slice(0, paid);
  }
}

/**
 * Stores the intent, then sends stage after stage until one falls short. Storing it also proves that this
 * reconcile still has the lock, and renews the lock for longer than any of these writes can be sent.
 */
async function send(context: DiagnosedContext, stages: Write[][], execution: Execution): Promise<void> {
  const { lock, log, record } = context;
  const { results } = execution;
  const steps = stepsOf(execution.plan.actions).map((step) => [actionOf(step), step.target]);
  log.info('Planned', { vm: record.key.id, steps: JSON.stringify(steps) });
  const writes = stages.flat();
  const undo = new Map(writes.map((write) => [write, recordIntent(context, write)]));
  const trackOnly = track(context, writes);
  try {
    await lock.save();
    for (const planned of stages) {
      const stage = planned.filter((write) => mayFollow(write, results));
      if (execution.held || stage.length === 0) return;
      // A taint or a power-off acts on the whole VM, so the loss of any approval calls for a new plan.
      if ((await dropWithdrawn(context)).length > 0) {
        execution.recheckAfter.push(0);
        return;
      }
      const batch: Batch = {};
      // Every write must have ended before the lock is released, even if one of them threw.
      await settleAll(stage.map((write) => sendOne(context, write, batch, execution)));
    }
  } finally {
    const landed = results.filter(mayHaveLanded).map(({ write }) => write);
    for (const write of writes) if (!landed.includes(write)) undo.get(write)?.();
    trackOnly(landed);
    const { status } = record;
    if (results.length > 0)
      status.outdatedChecks = results.some(hadOutdatedCheck) ? (status.outdatedChecks ?? 0) + 1 : undefined;
    execution.recheckAfter.push(...results.flatMap((result) => backOffAfter(context, result)));
  }
}

/** A taint on another node may fail. Otherwise only the out-of-service taint follows a failure: a pod that cannot be deleted must not hold up the others' disks. */
function mayFollow(write: Write, results: readonly WriteResult[]): boolean {
  const failed = results.filter((result) => result.error && !('elsewhere' in result.write));
  if (failed.length === 0) return true;
  if (write.action !== 'taint-node' || failed.some((result) => result.write.action !== 'delete-pod'))
    return false;
  // Under that taint Kubernetes itself removes an evicted pod that we may not delete.
  const mayPass = failed.filter(({ error }) => !isServiceError(error, 'denied', 'rejected'));
  return write.disks.some((disk) => mayPass.every((result) => !result.write.disks.includes(disk)));
}

async function sendOne(
  context: DiagnosedContext,
  write: Write,
  batch: Batch,
  execution: Execution,
): Promise<void> {
  const { executor, recorder, observation, timings, host, cloudReads, nodeCache } = context;
  // The second taint is pinned to the Node as the first one left it, so any other change still turns it down.
  const resourceVersion = execution.results.find((one) => isOwnTaint(one.write))?.resourceVersion;
  if (write.action === 'taint-node' && resourceVersion) write.node = { ...write.node, resourceVersion };
  const { from } = observation.read;
  // A later list of the group or of the Leases, made here or by another VM's reconcile, may show this one start.
  const hasStarted = (): boolean =>
    isDown(host) &&
    ((host.vmId !== undefined && cloudReads.wasUpSince(host.vmId, from)) ||
      (host.lease !== undefined && nodeCache.wasRenewed(host.lease, from - timings.firstPoll / 2)));
  // Or a later read may show an operation on the VM, such as the CSI driver's, that our write would collide with.
  const isOutdated = (): boolean => hasStarted() || ('vm' in write && cloudReads.hasChanged(write.vm, from));
  const result = await executor.send(write, freshUntil(from, timings), isOutdated, batch);
  // Our taint must then go, whatever the backoff.
  if (hasStarted()) execution.recheckAfter.push(0);
  if ('paused' in result) execution.held = result.paused;
  else {
    recorder.addWrite(result.error ? 'write-failed' : 'write', result);
    execution.results.push(result);
    noteSnapshot(context, result);
  }
}

/** Counts a write as done before it is sent, since the process may die before it hears. Gives the undo. */
function recordIntent(
  { record: { status, approvals }, recorder, clock, timings }: DiagnosedContext,
  write: Write,
): () => void {
  const at = clock.now();
  recorder.addWrite('intent', { write });
  const { cloudWrites, pendingOperations, nextCloudWriteAt, poweredOff, powerOffUnproven } = status;
  const grants = grantsOf(approvals).filter((grant) => consumes(write, grant));
  for (const grant of grants) grant.consumed = true;
  if ('vm' in write) {
    const disks = write.action === 'power-off' ? [] : write.disks;
    if (write.action === 'power-off') {
      status.poweredOff = write.vm.id;
      status.powerOffUnproven = true;
    }
    status.cloudWrites += 1;
    status.nextCloudWriteAt = at + timings.confirmationDelay;
    status.pendingOperations = [
      ...pendingOperations.filter(({ disk }) => !disks.includes(disk)),
      ...disks.map((disk) => ({ disk, at, byReapply: write.action === 'reapply' })),
    ];
  }
  return () => {
    for (const grant of grants) grant.consumed = false;
    if ('vm' in write)
      Object.assign(status, {
        cloudWrites,
        pendingOperations,
        nextCloudWriteAt,
        poweredOff,
        powerOffUnproven,
      });
  };
}

function hadOutdatedCheck({ write, error }: WriteResult): boolean {
  return !('elsewhere' in write) && isServiceError(error, 'conflict', 'not-found', 'too-late');
}

/** Notes how a write ended, and gives how soon to try again if it failed. */
function backOffAfter(
  { record: { status, approvals }, host, lock, clock, timings }: DiagnosedContext,
  { write, error }: WriteResult,
): Millis[] {
  if (!error) {
    if ('vm' in write) status.cloudRefusals = undefined;
    if (write.action === 'power-off') status.powerOffUnproven = undefined;
    return write.action === 'snapshot' ? [timings.firstPoll / 2] : [];
  }
  if ('elsewhere' in write) return [];
  lock.backOff(error);
  if (write.action === 'snapshot') return [timings.lastPoll];
  if (write.action === 'taint-node' && isServiceError(error, 'denied', 'rejected')) {
    if (write.plain) status.plainTaintDeniedAt = clock.now();
    else status.taintDenied = true;
    // With neither taint, a fail-over can do nothing until the node is NotReady.
    const mustWait = !write.plain && status.plainTaintDeniedAt !== undefined && host.node?.ready;
    return mustWait ? [] : [0];
  }
  // The cloud will not power this VM off, however often it is asked.
  if (write.action === 'power-off' && isServiceError(error, 'rejected'))
    for (const one of approvals) one.grants = one.grants.filter((grant) => !consumes(write, grant));
  if ('vm' in write && isServiceError(error, 'conflict', 'throttled', 'denied', 'rejected', 'not-found')) {
    // A refused write draws on the VM's bucket of updates too, which the CSI driver needs.
    const refusals = status.cloudRefusals ?? 0;
    const backoff = Math.min((timings.confirmationDelay / 2) * 2 ** refusals, timings.stalled);
    status.cloudRefusals = refusals + 1;
    status.nextCloudWriteAt = clock.now() + backoff;
    return [backoff];
  }
  if (!hadOutdatedCheck({ write, error })) return [];
  // Each new check reads the cloud, so only the first comes at once.
  const { outdatedChecks = 0 } = status;
  return [outdatedChecks > 1 ? pollDelay(outdatedChecks - 2, timings) : 0];
}
