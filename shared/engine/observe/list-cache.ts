import type { Evidence } from '../../core/model/evidence.js';
import { groupBy } from '../../core/model/group-by.js';
import type {
  Attachment,
  DiskId,
  Millis,
  Node,
  NodeLease,
  VmId,
  Volume,
} from '../../core/model/resources.js';
import { showsRenewal } from '../../core/state/lease.js';
import type { Clock, Cluster, Ports } from '../ports.js';

/**
 * Cluster-wide lists, for finding the names of things. It may be half a minute old, so it is never
 * evidence: whatever it leads to is read again by name.
 */
export interface ClusterLists {
  nodes: readonly Node[];
  nodesOf(vm: VmId): Node[];
  volumesOf(disk: DiskId): Volume[];
  attachmentsOn(node: string): Attachment[];
  attachmentsTo(vm: VmId): Attachment[];
  attachmentsOf(disk: DiskId): Attachment[];
}

function lookupBy<Item>(items: Item[], keyOf: (item: Item) => string | undefined): (key: string) => Item[] {
  const groups = groupBy(items, keyOf);
  return (key) => groups.get(key) ?? [];
}

async function loadLists(cluster: Cluster): Promise<ClusterLists> {
  const lists = [cluster.listNodes(), cluster.listVolumes(), cluster.listAttachments()] as const;
  const [nodes, volumes, attachments] = await Promise.all(lists);
  const diskOfVolume = new Map(volumes.map(({ name, ref }) => [name, ref?.disk]));
  return {
    nodes,
    nodesOf: lookupBy(nodes, ({ vm }) => vm),
    volumesOf: lookupBy(volumes, ({ ref }) => ref?.disk),
    attachmentsOn: lookupBy(attachments, ({ node }) => node),
    attachmentsTo: lookupBy(attachments, ({ vm }) => vm),
    attachmentsOf: lookupBy(attachments, (one) => one.inlineDisk?.disk ?? diskOfVolume.get(one.volume ?? '')),
  };
}

export interface Cache<Lists> {
  since(oldest: Millis): Promise<Lists>;
}

/** A failure is not kept. */
function createCache<Lists>(clock: Clock, load: () => Promise<Lists>): Cache<Lists> {
  let latest: { at: Millis; lists: Promise<Lists> } | undefined;
  return {
    since(oldest) {
      if (!latest || latest.at < oldest) latest = { at: clock.now(), lists: load() };
      const { lists } = latest;
      return lists.catch((error: unknown) => {
        if (latest?.lists === lists) latest = undefined;
        throw error;
      });
    },
  };
}

/** Lets the reconciles that one resync queued share one set of lists. */
export function createListCache({ cluster, clock }: Ports): Cache<ClusterLists> {
  return createCache(clock, () => loadLists(cluster));
}

export type NodeLists = Pick<Evidence, 'now' | 'nodes' | 'leases'>;

export interface NodeCache extends Cache<NodeLists> {
  /** Whether a list that began at `oldest` or later has shown a later renewal than this one. It reads nothing. */
  wasRenewed(lease: NodeLease, oldest: Millis): boolean;
}

/** Every Node and Lease, for the reconciles of many VMs that fail together. */
export function createNodeCache({ cluster, clock }: Ports): NodeCache {
  let newest: Pick<NodeLists, 'now' | 'leases'> = { now: -Infinity, leases: [] };
  const cache = createCache(clock, async () => {
    const now = clock.now();
    const [nodes, leases] = await Promise.all([cluster.listNodes(), cluster.listLeases()]);
    if (now >= newest.now) newest = { now, leases };
    return { now, nodes: nodes.filter(({ placeholder }) => !placeholder), leases };
  });
  return {
    ...cache,
    wasRenewed: ({ node, renewedAt }, oldest) =>
      newest.now >= oldest && showsRenewal(newest.leases, node, renewedAt),
  };
}
