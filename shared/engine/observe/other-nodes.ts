// What a verdict on one VM needs to know of the rest of the cluster. A healthy VM needs none of it.
import { powerOffDueAt, repairShownBy } from '../../core/diagnosis/auto-power-off.js';
import { podsToPlace } from '../../core/diagnosis/placement.js';
import { isManaged } from '../../core/diagnosis/stuck.js';
import { asServiceError } from '../../core/model/errors.js';
import { namingOf } from '../../core/model/provider-naming.js';
import type { Pod } from '../../core/model/resources.js';
import { hasStopped } from '../../core/remediation/stopped-nodes.js';
import { ClusterState } from '../../core/state/cluster-state.js';
import { isRecorded, type DiskOnHost, type Host } from '../../core/state/host.js';
import { isLeaseLate, showsRenewal } from '../../core/state/lease.js';
import { otherSilentNodesIn, silenceOf, watchBeginsAt } from '../../core/state/silence.js';
import { historyOf } from '../../core/state/vm-status.js';
import type { ReconcileContext } from '../reconcile/context.js';
import { noteNodes, readNodeStates } from '../store/node-states.js';
import type { NodeStates, StoppedNode } from '../store/records.js';
import type { Observation } from './observe.js';
import { PlacementSearch } from './placements.js';

function isHolder(at: DiskOnHost): boolean {
  return isManaged(at.disk) && (at.held !== undefined || isRecorded(at));
}

function podsToMove({ disks }: Host): Pod[] {
  return [...new Set(disks.filter(isHolder).flatMap(podsToPlace))];
}

/** A disk has one verdict for all its holders, so the pods of the other stopped ones count too. */
function podsOnStoppedHolders({ disks }: Host): Pod[] {
  const holders = disks.filter(isHolder).flatMap(({ disk }) => disk.hosts);
  return [...new Set(holders.filter(({ host }) => host.power === 'off').flatMap(podsToPlace))];
}

function stateOf(context: ReconcileContext, { evidence, read }: Observation): ClusterState {
  const history = { ...evidence.history, ...historyOf([context.record], read.from, context.timings) };
  return new ClusterState({ ...evidence, history }, context);
}

/** Notes the nodes that have stopped, this one included, and whether the pods have another. */
async function place(
  context: ReconcileContext,
  { evidence }: Observation,
  state: ClusterState,
  { pods, stopped }: { pods: readonly Pod[]; stopped: readonly StoppedNode[] },
): Promise<NodeStates> {
  if (pods.length === 0) return noteNodes(context, { stopped });
  const known = await readNodeStates(context);
  const search = new PlacementSearch(context, state, state.hosts.ofVm(context.request.key.id), known);
  try {
    evidence.history.hasOtherNode = await search.hasOtherNode(pods);
    evidence.history.stoppedNodes = search.stoppedNodes;
  } catch (error) {
    context.log.warn('The other nodes were not checked', { reason: asServiceError(error).message });
  }
  const { sightings } = search;
  return noteNodes(context, { ...sightings, stopped: [...stopped, ...sightings.stopped] }, known);
}

async function observeStopped(
  context: ReconcileContext,
  observation: Observation,
  state: ClusterState,
  host: Host,
): Promise<NodeStates | undefined> {
  const { node, lease } = host;
  const pods = podsToMove(host);
  const at = observation.read.from;
  const isNews = node !== undefined && (node.ready || (pods.length > 0 && !context.record.open));
  // Its own fail-over is about to taint it.
  const claimedAt = pods.length > 0 && host.power !== 'stopping' ? at : undefined;
  const stopped = isNews ? [{ node: node.name, at, leaseAt: lease?.renewedAt, off: true, claimedAt }] : [];
  const toPlace = host.power === 'off' ? podsOnStoppedHolders(host) : [];
  if (stopped.length + toPlace.length === 0) return undefined;
  return place(context, observation, state, { pods: toPlace, stopped });
}

/** Gives whether there is one. A repair that cannot be read holds the power-off back as well. */
async function readRepair(
  { provider, reservation, naming, lock }: ReconcileContext,
  { evidence }: Observation,
  { vm }: Host,
): Promise<boolean> {
  if (!vm || !provider.readRepair) return false;
  await reservation.spend(provider.cost('read-vms', 1));
  try {
    const repair = await provider.readRepair(vm);
    if (repair !== undefined) evidence.history.repairs = new Map([[vm.id, repair]]);
    return repair !== undefined;
  } catch (thrown) {
    const error = asServiceError(thrown);
    lock.backOff(error);
    evidence.history.repairs = new Map([
      [vm.id, `${namingOf(naming, vm.id).title}'s own repairs could not be read (${error.message})`],
    ]);
    return false;
  }
}

/** Reads what the rules of an automatic power-off need, as far as none of them holds it back. */
async function observeSilent(context: ReconcileContext, observation: Observation, host: Host): Promise<void> {
  const { record, nodeCache, timings } = context;
  const { evidence, read } = observation;
  const listed = await nodeCache.since(read.from - timings.firstPoll / 2);
  const others = otherSilentNodesIn(listed, timings);
  evidence.history.otherSilentNodes = others;
  // The list can be newer than the read of this Lease.
  const isBack = showsRenewal(listed.leases, host.nodeName, host.lease?.renewedAt ?? 0);
  // A kubelet that registers under a new name leaves its old Node silent.
  const second = listed.nodes.find(({ name, vm }) => vm === host.vmId && name !== host.nodeName);
  if (second) evidence.history.secondNodes = new Map([[host.nodeName ?? '', second.name]]);
  const mayCount =
    !isBack &&
    !second &&
    !others.has(host.nodeName ?? '') &&
    !repairShownBy(host) &&
    !(await readRepair(context, observation, host));
  record.status.silence = silenceOf(record.status, host, { mayCount, read }, timings);

  const state = stateOf(context, observation);
  if (read.from >= (powerOffDueAt(host, state) ?? Infinity))
    await place(context, observation, state, { pods: podsToMove(host), stopped: [] });
}

/** Adds to the observation. Gives the record of stopped nodes, if this VM is among them. */
export async function observeOtherNodes(
  context: ReconcileContext,
  observation: Observation,
): Promise<NodeStates | undefined> {
  const { record, request, policy, timings } = context;
  const { evidence, read, leftToDriver } = observation;
  const power = evidence.vms.find(({ id }) => id === request.key.id)?.power;
  if (power === undefined || leftToDriver) return undefined;
  const mayHang =
    policy.autoPowerOffAfter !== undefined &&
    evidence.leases.some((lease) => isLeaseLate(lease, read.from, timings));
  const state = power === 'running' && !mayHang ? undefined : stateOf(context, observation);
  const host = state?.hosts.ofVm(request.key.id);
  const isWatched =
    host?.power === 'running' && read.from >= watchBeginsAt(host, timings) && podsToMove(host).length > 0;
  if (isWatched) await observeSilent(context, observation, host);
  else record.status.silence = undefined;
  if (!state || !host || !hasStopped(host)) return undefined;
  return observeStopped(context, observation, state, host);
}
