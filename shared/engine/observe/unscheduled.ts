// A pod that no node can take has no VM. Its disk is then the key of the reconcile, and of the incident.
import pLimit from 'p-limit';
import { blockedPodsOf, delayedSince } from '../../core/diagnosis/blocked-pods.js';
import type { ClusterListing } from '../../core/diagnosis/candidates.js';
import { isManaged } from '../../core/diagnosis/stuck.js';
import { emptyEvidence } from '../../core/model/evidence.js';
import { qualifiedName } from '../../core/describe/text.js';
import type { DiskId, Pod, Volume } from '../../core/model/resources.js';
import { ClusterState } from '../../core/state/cluster-state.js';
import { refsOf } from '../../core/state/host.js';
import type { EngineContext } from '../context.js';
import type { Cluster } from '../ports.js';
import type { ReconcileContext } from '../reconcile/context.js';
import { ObjectReader } from './object-reader.js';
import type { Observation } from './observe.js';

const READS_AT_ONCE = 8;
/** Beyond this many claims, one list of all volumes is cheaper than two reads for each. */
const MOST_READS_BY_NAME = 20;

/** A pod may wait for CPU for days, which must not cost a list of all volumes every minute. */
async function volumesOf(cluster: Cluster, pods: readonly Pod[]): Promise<Volume[]> {
  const claims = pods.flatMap(({ namespace, claims: own }) => own.map(({ name }) => ({ namespace, name })));
  if (claims.length > MOST_READS_BY_NAME) return cluster.listVolumes();
  const volumes = await pLimit(READS_AT_ONCE).map(claims, async ({ namespace, name }) => {
    const claim = await cluster.getClaim(namespace, name);
    return claim?.volume === undefined ? undefined : cluster.getVolume(claim.volume);
  });
  return [...new Map(volumes.flatMap((volume) => (volume ? [[volume.name, volume] as const] : []))).values()];
}

/** The disks for which a pod has long been unschedulable. It reads nothing unless there is such a pod with a claim. */
export async function disksOfUnscheduledPods(
  context: EngineContext,
  listing: ClusterListing,
): Promise<DiskId[]> {
  const { cluster, timings } = context;
  const { now, nodes, attachments, pendingPods } = listing;
  const isOverdue = (pod: Pod): boolean => now - (delayedSince(pod) ?? now) >= timings.gracePeriod;
  const pods = pendingPods.filter((pod) => pod.node === undefined && pod.claims.length > 0 && isOverdue(pod));
  if (pods.length === 0) return [];
  const volumes = await volumesOf(cluster, pods);
  const evidence = { ...emptyEvidence(now), nodes, attachments, pods, volumes };
  const state = new ClusterState(evidence, context);
  const disks = new Set(pods.flatMap((pod) => state.disksOf(pod)));
  return [...disks]
    .filter((disk) => isManaged(disk) && blockedPodsOf(disk, state).length > 0)
    .map(({ id }) => id);
}

/** Nothing is written on this evidence, so the cached list of Nodes will do, and the cloud is not asked. */
export async function observeUnscheduled(context: ReconcileContext): Promise<Observation> {
  const { listCache, clock, timings, request, reservation } = context;
  const disk = request.key.id;
  const reader = new ObjectReader(context, reservation);
  const { evidence } = reader;
  const lists = await listCache.since(evidence.now - timings.suspiciousWait);
  evidence.nodes.push(...lists.nodes);
  evidence.gaps.push({ kind: 'vms', reason: 'They are not read for a pod that has no node.' });
  await Promise.all(lists.volumesOf(disk).map(({ name }) => reader.volume(name)));
  const claims = new Set(evidence.claims.map(qualifiedName));
  const namespaces = new Set(evidence.claims.map(({ namespace }) => namespace));
  const pods = (await Promise.all([...namespaces].map((namespace) => reader.listPods({ namespace })))).flat();
  const users = pods.filter((pod) => pod.claims.some(({ name }) => claims.has(`${pod.namespace}/${name}`)));
  await Promise.all(users.map((pod) => reader.pod(pod)));
  const known = reader.state().disks.get(disk);
  await Promise.all(
    users.flatMap(({ node }) =>
      known && node !== undefined ? [reader.attachmentsOf(refsOf(known), node)] : [],
    ),
  );
  return {
    evidence,
    read: { from: evidence.now, until: clock.now() },
    focus: new Set([disk]),
    clusterWide: true,
    visited: new Set(),
    leftToDriver: false,
    errors: [],
    listPods: (filter) => reader.listPods(filter),
  };
}
