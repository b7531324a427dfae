import { ServiceError } from '../../../shared/core/model/errors.js';
import type { Node, NodeLease, Pinned } from '../../../shared/core/model/resources.js';
import type { Workload, WorkloadKind } from '../../../shared/core/model/workload.js';
import type { Cluster } from '../../../shared/engine/ports.js';
import type { Objects } from '../world/objects.js';
import { isUnsticks, isUnsticksOutOfService } from '../world/taints.js';
import { attachmentName, claimOf, NAMESPACE, volumeOf } from '../world/workload.js';
import type { World } from '../world/world.js';
import type { CallName } from './faults.js';
import type { Network } from './network.js';
import type { Invocation } from './invocation.js';
import type { ReadKind } from './read-log.js';

/** The object that a write reaches, if its UID and resourceVersion still match. */
function admitted<Item extends Pinned>(objects: Objects<Item>, { name, uid, resourceVersion }: Item): Item {
  const present = objects.get(name);
  if (!present) throw new ServiceError('not-found', `${name} does not exist`);
  if (present.uid !== uid || present.resourceVersion !== resourceVersion) {
    throw new ServiceError('conflict', `${name} has changed`);
  }
  return present;
}

function workloadsOf(world: World, kind: WorkloadKind): Workload[] {
  const common = { kind, namespace: NAMESPACE, state: 'active', firstOrdinal: 0 } as const;
  const shown = world.workloads.filter((workload) =>
    kind === 'Pod'
      ? world.podsOf(workload).some(({ name }) => name === workload.name)
      : workload.controller === kind,
  );
  return shown.map(({ name, replicas, refs }) => ({
    ...common,
    name,
    uid: `uid-${name}`,
    replicas,
    claims: refs.map((ref) => claimOf(ref).name),
    claimTemplates: [],
  }));
}

export function simulatedCluster(
  world: World,
  network: Network,
  current: () => Invocation,
  onNodeDeletion: (node: Node) => void = (node) => world.removeNode(node),
): Cluster {
  const { nodes, pods, attachments, clock } = world;
  const refs = world.workloads.flatMap((workload) => workload.refs);
  const claims = refs.map(claimOf);
  const volumes = refs.map(volumeOf);
  const read = <Result>(
    call: CallName,
    name: string | undefined,
    serve: (invocation: Invocation) => Result,
    kind?: ReadKind,
  ): Promise<Result> => {
    const invocation = current();
    return network.call(invocation, call, name ?? '', () => {
      if (kind) invocation.reads.note(clock.now(), kind, name, kind === 'node' ? [...nodes.all] : []);
      return serve(invocation);
    });
  };
  const nodeFor = (invocation: Invocation, name: string): Node | undefined => {
    const node = nodes.get(name);
    invocation.nodeVms.set(name, node?.vm);
    invocation.nodes.set(name, node);
    return node;
  };
  const leaseFor = (invocation: Invocation, node: string): NodeLease | undefined => {
    const lease = world.lease(node);
    invocation.leases.set(node, lease?.renewedAt ?? -Infinity);
    return lease;
  };

  return {
    listNodes: () => read('cluster.listNodes', undefined, () => [...nodes.all], 'node'),
    // No simulated Node has labels.
    sampleNodes: (_, limit) => read('cluster.sampleNodes', undefined, () => nodes.all.slice(0, limit)),
    getNode: (name) => read('cluster.getNode', name, (invocation) => nodeFor(invocation, name), 'node'),
    listLeases: () =>
      read(
        'cluster.listLeases',
        undefined,
        (invocation) => nodes.all.flatMap(({ name }) => leaseFor(invocation, name) ?? []),
        'lease',
      ),
    getLease: (node) => read('cluster.getLease', node, (invocation) => leaseFor(invocation, node), 'lease'),
    listPods: ({ node, namespace = NAMESPACE, pendingOnly }) =>
      read(
        'cluster.listPods',
        node,
        (invocation) => {
          const listed = pods.all.filter(
            (pod) =>
              pod.namespace === namespace &&
              (node === undefined || pod.node === node) &&
              (!pendingOnly || pod.phase === 'pending'),
          );
          const disks = listed.flatMap((pod) => world.workloadOf(pod).refs.map(({ disk }) => disk));
          if (node !== undefined) invocation.podDisks.set(node, new Set(disks));
          return listed;
        },
        pendingOnly ? undefined : 'pods',
      ),
    // These two take no time and never fail, so that a seed keeps the faults that it is recorded with.
    listUnreadyPods: async () =>
      pods.all.filter((pod) => pod.phase === 'running' && (pod.terminating || !pod.ready)),
    listEvents: async () => [],
    getPod: (namespace, name) =>
      read('cluster.getPod', name, () => (namespace === NAMESPACE ? pods.get(name) : undefined)),
    listClaims: () => read('cluster.listClaims', undefined, () => [...claims]),
    getClaim: (namespace, name) =>
      read('cluster.getClaim', name, () =>
        claims.find((claim) => claim.namespace === namespace && claim.name === name),
      ),
    listVolumes: () => read('cluster.listVolumes', undefined, () => [...volumes]),
    getVolume: (name) =>
      read('cluster.getVolume', name, () => volumes.find((volume) => volume.name === name)),
    listAttachments: () =>
      read(
        'cluster.listAttachments',
        undefined,
        (invocation) => [...(invocation.attachments = attachments.all)],
        'attachment',
      ),
    getAttachment: (name) => read('cluster.getAttachment', name, () => attachments.get(name), 'attachment'),
    attachmentName,
    getSlots: (node) => read('cluster.getSlots', node, () => []),
    listWorkloads: ({ namespace, kind, name }) =>
      network.callAside(current(), 'cluster.listWorkloads', name ?? '', () =>
        workloadsOf(world, kind).filter(
          (one) => one.namespace === namespace && one.name === (name ?? one.name),
        ),
      ),
    getCreateFailure: ({ name }) =>
      network.callAside(
        current(),
        'cluster.getCreateFailure',
        name,
        () => world.workloads.find((workload) => workload.name === name)?.rejection,
      ),
    // No simulated workload is a Job.
    getJob: async () => undefined,
    mayMarkPods: async () => true,

    setTaints: (node, taints, options) => {
      // A plain taint that keeps the date of what it replaces only weakens the out-of-service taint.
      const old = node.taints.find(isUnsticksOutOfService);
      const next = taints.find((taint) => isUnsticks(taint) && !node.taints.includes(taint));
      const keepsDate = node.taints.some((taint) => isUnsticks(taint) && taint.addedAt === next?.addedAt);
      const isSwap = old && next && !isUnsticksOutOfService(next) && keepsDate;
      const action = next && !isSwap ? 'taint-node' : 'untaint-node';
      // An invocation that has removed its taint cannot go on relying on it.
      if (!next) current().nodes.set(node.name, { ...node, taints: [...taints] });
      return network.write(
        current(),
        'cluster.setTaints',
        { action, node, taints },
        options,
        () => {
          const present = admitted(nodes, node);
          if (next && world.scene.taintDenied) throw new ServiceError('denied', 'A policy forbids the taint');
          return () => nodes.update(present, { taints: [...taints] });
        },
        () => nodes.get(node.name)?.resourceVersion,
      );
    },
    async createPlaceholder(name, options) {
      let uid = '';
      const write = { action: 'placeholder-node', name } as const;
      const receipt = await network.write(current(), 'cluster.createPlaceholder', write, options, () => {
        if (nodes.get(name)) throw new ServiceError('conflict', `${name} exists`);
        return () => ({ uid } = world.createPlaceholder(name));
      });
      return { ...receipt, uid };
    },
    async deletePlaceholder({ name, uid }) {
      const invocation = current();
      return network.call(invocation, 'cluster.deletePlaceholder', name, () => {
        const node = nodes.get(name);
        if (node?.uid !== uid) throw new ServiceError(node ? 'conflict' : 'not-found', `${name} has gone`);
        onNodeDeletion(node);
        return {};
      });
    },
    deletePod: (pod, options) =>
      network.write(current(), 'cluster.deletePod', { action: 'delete-pod', pod }, options, () => {
        const present = admitted(pods, pod);
        return () => pods.remove(present);
      }),
    deleteAttachment: (attachment, options) =>
      network.write(
        current(),
        'cluster.deleteAttachment',
        { action: 'delete-attachment', attachment },
        options,
        () => {
          const present = admitted(attachments, attachment);
          return () => world.deleteAttachment(present);
        },
      ),
    touchAttachment: (attachment, options) =>
      network.write(
        current(),
        'cluster.touchAttachment',
        { action: 'retry-attach', attachment },
        options,
        () => {
          const present = admitted(attachments, attachment);
          return () => {
            const request = world.requests.get(present.uid);
            if (request) request.retry = true;
            attachments.update(present, {});
          };
        },
      ),
  };
}
