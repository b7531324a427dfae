import { untilPowerOffCheck } from '../../core/diagnosis/auto-power-off.js';
import type { Candidate } from '../../core/diagnosis/candidates.js';
import { ignoreServiceError, InputError, isServiceError } from '../../core/model/errors.js';
import { whyStatementEnded, withApproval, type Approval } from '../../core/remediation/authorise.js';
import { changeSince } from '../../core/remediation/proposal.js';
import { isLive } from '../../core/state/host.js';
import { keepsFence } from '../../core/state/taint.js';
import type { EngineContext } from '../context.js';
import { recordFindings } from '../incidents/events.js';
import { recordAutoPowerOff } from '../incidents/power-off.js';
import { recordSpells } from '../incidents/spells.js';
import { observe } from '../observe/observe.js';
import { observeOtherNodes } from '../observe/other-nodes.js';
import { observeUnscheduled } from '../observe/unscheduled.js';
import { ANOTHER_PLAN, dropWithdrawn, stoppingError, withdrawnError } from '../operations/stored-plans.js';
import { enqueueAll, requestsFor } from '../queue/enqueue.js';
import { fanOut } from '../queue/fan-out.js';
import type { ReconcileRequest } from '../queue/messages.js';
import { pollDelay } from '../queue/scheduling.js';
import { stormGroupOf } from '../queue/storm.js';
import type { DiagnosedContext, ReconcileContext, ReconcileResult } from './context.js';
import { diagnoseVm } from './diagnose.js';
import { execute, type Execution } from './execute.js';
import { withLock, type Outcome } from './lock.js';
import { planVm } from './plan.js';
import { observeSnapshots } from './snapshots.js';
import { followMovedPods } from './stopped-nodes.js';
import { removeTaintIfStale, settleTaint, swapTaintIfDue } from './taint-removal.js';
import { verify } from './verify.js';

/** Reconciles one VM: lock, observe, diagnose, plan, execute, verify, requeue. A confirmed plan enters here too. */
export function reconcile(
  engine: EngineContext,
  request: ReconcileRequest,
  approval?: Approval,
): Promise<Outcome> {
  return withLock(engine, request, approval, async (locked) => {
    const isVm = request.key.kind === 'vm';
    // Only the resync asks about a disk cluster-wide, and only when its pod has no node.
    const hasNoNode = !isVm && locked.record.clusterWide === true;
    const queued = isVm || (hasNoNode && request.reason === 'resync') ? [] : await fanOut(locked);
    if (!isVm && !hasNoNode) return { queued };

    const context = isVm ? await observeVm(locked) : diagnoseVm(locked, await observeUnscheduled(locked));
    // This comes first, since our taint on a VM that has started lets Kubernetes detach a mounted disk.
    const taint = await removeTaintIfStale(context);
    // A plan that cannot be read keeps its approval. `execute` reads it again, and sends nothing without it.
    const withdrawn = await dropWithdrawn(context, approval).catch(ignoreServiceError);
    if (approval && withdrawn?.includes(approval.plan)) throw withdrawnError(approval.plan);
    if (approval) acceptApproval(context, approval);

    const plan = planVm(context);
    recordFindings(context, plan);
    recordSpells(context, plan);
    recordAutoPowerOff(context);
    const execution = await execute(context, plan);
    const tainted = await settleTaint(context, taint, execution);

    const incident = context.record.open?.incident.id;
    // A fence lasts while the machine is off, which can be for months after its pods have recovered.
    const { shouldPoll, pods } = await verify(context, execution, tainted && !keepsFence(context.host));
    if (tainted) await swapTaintIfDue(context, execution);
    await enqueueRelatedVms(context);
    return {
      ...requeue(context, execution, { shouldPoll, tainted }),
      clusterWide: context.observation.clusterWide,
      incident,
      queued: [...queued, ...(await followMovedPods(context, pods)), ...groupToList(context)],
    };
  });
}

async function observeVm(locked: ReconcileContext): Promise<DiagnosedContext> {
  const observation = await observe(locked);
  const nodeStates = await observeOtherNodes(locked, observation);
  await observeSnapshots(locked, observation);
  const context = diagnoseVm(locked, observation);
  return { ...context, stormGroup: await stormGroupOf(locked, context.host.vm, nodeStates) };
}

/** It is not queued, where it would come after the whole storm. If it is lost, the next VM asks again. */
function groupToList({ stormGroup: id, clock, timings }: DiagnosedContext): ReconcileRequest[] {
  return id === undefined
    ? []
    : [{ key: { kind: 'group', id }, reason: 'event', since: clock.now() - timings.firstPoll }];
}

/** Stores the approval, provided that the VM is still as the plan showed it. */
function acceptApproval(
  { record, host, own, observation, executor, timings }: DiagnosedContext,
  approval: Approval,
): void {
  if (executor.isClosed) throw stoppingError();
  const ended = whyStatementEnded(
    approval,
    { host, status: record.status, now: observation.read.from },
    timings,
  );
  if (ended !== undefined)
    throw new InputError(
      'outdated',
      `The statement that the machine is off no longer holds: ${ended}`,
      ANOTHER_PLAN,
    );
  if (observation.errors[0]) throw observation.errors[0];
  const change = changeSince(approval, host, own);
  if (change !== undefined)
    throw new InputError('outdated', `The plan no longer fits: ${change}`, ANOTHER_PLAN);
  record.approvals = withApproval(record.approvals, approval);
  if (approval.statedOff) record.status.taintOnStatement = true;
  record.status.nextCloudWriteAt = undefined;
  record.polls = 0;
}

/** The cause of a pod's wait often lies with another VM, which has a lock and an incident of its own. */
function relatedVms({ diagnoses, own, request }: DiagnosedContext): Candidate[] {
  const hosts = diagnoses
    .flatMap((one) => (own.includes(one) && one.at.length < 2 ? [] : one.at))
    .map(({ host }) => host);
  return [...new Map(hosts.map(({ vmId, nodeName }) => [vmId, nodeName]))].flatMap(([vm, node]) =>
    vm === undefined || vm === request.key.id ? [] : [{ vm, node, clusterWide: true }],
  );
}

async function enqueueRelatedVms(context: DiagnosedContext): Promise<void> {
  const { request } = context;
  // The same `since` ends the chain: a VM that has been reconciled since then is not reconciled again.
  if (request.reason !== 'requeue')
    await enqueueAll(context, requestsFor(relatedVms(context), request.since));
}

/** VMs that are in trouble together read each other at every reconcile, so each polls less often. */
function otherPollers(
  { diagnoses, state, observation, request }: DiagnosedContext,
  isTainted: boolean,
): number {
  const holders = diagnoses.flatMap((one) => [...one.at, ...one.holders]).map((at) => at.host);
  const troubled = state.hosts.all.filter((one) => one.vm && !isLive(one));
  // A VM that reads as running can be polling too. Under our taint, noticing a restart soon matters more.
  const visited = isTainted ? [] : observation.visited;
  const vms = [...holders, ...troubled].flatMap(({ vmId }) => vmId ?? []);
  return new Set([...vms, ...visited].filter((vm) => vm !== request.key.id)).size;
}

/** When to come back. With no requeue, the resync returns to an open incident. */
function requeue(
  context: DiagnosedContext,
  execution: Execution,
  { shouldPoll, tainted }: { shouldPoll: boolean; tainted: boolean },
): ReconcileResult {
  const { record, host, observation, clock, timings } = context;
  // An event can be quicker than the provider's own reads.
  const readLags =
    host.power === 'running' && clock.now() - (record.status.offAt ?? -Infinity) < timings.confirmationDelay;
  const error = observation.errors.find((one) => isServiceError(one, 'unavailable', 'throttled'));
  if (execution.results.some((result) => !result.error)) record.polls = 0;
  // A pending requeue stands in for the resync's requests, so a long wait is left to those.
  const waits = execution.held
    ? []
    : execution.recheckAfter.filter((wait) => wait <= timings.confirmationDelay);
  waits.push(...untilPowerOffCheck(host, context.state));
  const slowdown = 1 + otherPollers(context, tainted);
  if (shouldPoll || tainted || readLags || error?.retryAfter !== undefined)
    waits.push(Math.min(timings.lastPoll, slowdown * pollDelay(record.polls, timings)));
  record.polls = waits.length > 0 ? record.polls + 1 : 0;
  return { requeueAfter: waits.length > 0 ? Math.min(...waits) : undefined, error };
}
