import type { Millis } from '../../shared/core/model/resources.js';
import type { Machine } from '../world/fleet.js';
import { ignoreLostRace } from './api-error.js';
import type { KubeClient } from './client.js';
import type { Hardware } from './hardware.js';
import type { Mirror } from './mirror.js';
import { Reconciler } from './reconciler.js';
import {
  isFinished,
  isReady,
  KINDS,
  LEASE_NAMESPACE,
  timestamp,
  withCondition,
  type Node,
  type Pod,
} from './resources.js';
import { needsAttach, uniqueName, volumesOfPod, type CsiVolume } from './volumes.js';

export interface NodeDetails {
  name: string;
  machine: Machine;
  providerId: string;
  systemUuid?: string;
  labels: Record<string, string>;
  /** The node's id for each CSI driver. */
  drivers: Record<string, string>;
}

/** The step in the life of its pods that a kubelet does not get past. */
export type Obstacle = 'mount' | 'image' | 'readiness' | 'termination' | 'unmount';

const CAPACITY = { cpu: '64', memory: '256Gi', pods: '110' };
const DISK_SLOTS = 32;
const READY = { reason: 'KubeletReady', message: 'kubelet is posting ready status' };
/** The nodes stand for ones that have run for a while. unstick is warier of one that has just turned Ready. */
const UPTIME: Millis = 3_600_000;
const MIGRATED_PLUGINS = 'kubernetes.io/aws-ebs,kubernetes.io/azure-disk';

/** Stands in for every node's kubelet: the Lease, the node's status, mounts and pod statuses. */
export class Kubelets {
  readonly #client: KubeClient;
  readonly #mirror: Mirror;
  readonly #hardware: Hardware;
  readonly #renewal: Millis;
  readonly #heartbeats: NodeJS.Timeout[] = [];
  /** Each node's latest renewal, which may be in flight. */
  readonly #renewals = new Map<string, Promise<unknown>>();
  readonly #partitioned = new Set<string>();
  readonly #obstacles = new Map<string, Obstacle | undefined>();
  readonly #nodeOfMachine = new Map<string, string>();
  /** For each node, the volumes that it wants or has mounted, by unique name. */
  readonly #volumes = new Map<string, Map<string, CsiVolume>>();
  readonly reconciler = new Reconciler((node) => this.#reconcile(node));

  constructor(client: KubeClient, mirror: Mirror, hardware: Hardware, renewal: Millis) {
    this.#client = client;
    this.#mirror = mirror;
    this.#hardware = hardware;
    this.#renewal = renewal;
    const wake = (node: string | undefined): void => {
      if (node) this.reconciler.request(node);
    };
    mirror.nodes.onChange(({ object }) => wake(object.metadata.name));
    mirror.pods.onChange(({ object }) => wake(object.spec.nodeName));
    hardware.fleet.on('change', ({ machine }) => wake(this.#nodeOfMachine.get(machine)));
  }

  async register({ name, machine, providerId, systemUuid, labels, drivers }: NodeDetails): Promise<void> {
    this.#nodeOfMachine.set(machine.name, name);
    this.#volumes.set(name, new Map());
    const times = { lastHeartbeatTime: timestamp(), lastTransitionTime: timestamp(Date.now() - UPTIME) };
    const node = await this.#client.create(KINDS.node, {
      metadata: {
        name,
        labels: { 'kubernetes.io/hostname': name, ...labels },
        annotations: {
          'volumes.kubernetes.io/controller-managed-attach-detach': 'true',
          'csi.volume.kubernetes.io/nodeid': JSON.stringify(drivers),
        },
      },
      spec: { providerID: providerId },
      status: {
        capacity: CAPACITY,
        allocatable: CAPACITY,
        ...(systemUuid && { nodeInfo: { systemUUID: systemUuid } }),
        conditions: [{ type: 'Ready', status: 'True', ...times, ...READY }],
      },
    });
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name, uid: node.metadata.uid }];
    await Promise.all([
      this.#client.create(KINDS.csiNode, {
        metadata: {
          name,
          ownerReferences,
          annotations: { 'storage.alpha.kubernetes.io/migrated-plugins': MIGRATED_PLUGINS },
        },
        spec: {
          drivers: Object.entries(drivers).map(([driver, nodeID]) => ({
            name: driver,
            nodeID,
            allocatable: { count: DISK_SLOTS },
          })),
        },
      }),
      this.#client.create(KINDS.lease, {
        metadata: { name, namespace: LEASE_NAMESPACE, ownerReferences, labels },
        spec: { holderIdentity: name, leaseDurationSeconds: 40, renewTime: microTime() },
      }),
    ]);
    this.#heartbeats.push(setInterval(() => void this.#renew(name), this.#renewal));
  }

  /** Cuts a node off from the API server, or heals it. Its guest runs on with its disks mounted. */
  partition(node: string, cutOff = true): void {
    if (cutOff) this.#partitioned.add(node);
    else this.#partitioned.delete(node);
    this.reconciler.request(node);
  }

  /** Makes a kubelet that has just fallen silent seem to have been so for `span`, by its clock and the server's. */
  async backdateLease(node: string, span: Millis): Promise<void> {
    await this.#renewals.get(node);
    const [lease, at] = [{ name: node, namespace: LEASE_NAMESPACE }, Date.now() - span];
    const { metadata } = await this.#client.patch(KINDS.lease, lease, { spec: { renewTime: microTime(at) } });
    const managedFields = metadata.managedFields.map((entry) => ({ ...entry, time: timestamp(at) }));
    await this.#client.patch(KINDS.lease, lease, { metadata: { managedFields } });
  }

  /** Its VM is down, or it is cut off. */
  isSilent(node: string): boolean {
    return !this.#liveMachine(node);
  }

  obstruct(node: string, obstacle: Obstacle | undefined): void {
    this.#obstacles.set(node, obstacle);
    this.reconciler.request(node);
  }

  stop(): void {
    for (const heartbeat of this.#heartbeats) clearInterval(heartbeat);
    this.reconciler.stop();
  }

  /** Asked again after every wait, so that a guest that has just died says nothing more. */
  #liveMachine(node: string): Machine | undefined {
    const machine = this.#hardware.node(node)?.machine;
    const live = machine?.power === 'running' || machine?.power === 'stopping';
    return live && !this.#partitioned.has(node) ? machine : undefined;
  }

  async #renew(name: string): Promise<void> {
    if (!this.#liveMachine(name)) return;
    const renewal = { spec: { renewTime: microTime() } };
    // A renewal that fails is only a missed heartbeat.
    const sent = this.#client
      .patch(KINDS.lease, { name, namespace: LEASE_NAMESPACE }, renewal)
      .catch(() => {});
    this.#renewals.set(name, sent);
    await sent;
  }

  async #reconcile(name: string): Promise<void> {
    const [node, machine, volumes] = [
      this.#mirror.nodes.get({ name }),
      this.#liveMachine(name),
      this.#volumes.get(name),
    ];
    if (!node || !machine || !volumes) return;
    const pods = this.#mirror.pods.all().filter((pod) => pod.spec.nodeName === name);
    const obstacle = this.#obstacles.get(name);
    const stopped = pods.filter(({ metadata }) => metadata.deletionTimestamp && obstacle !== 'termination');
    const active = pods.filter((pod) => !stopped.includes(pod) && !isFinished(pod));
    const wanted = active.flatMap((pod) => volumesOfPod(this.#mirror, pod) ?? []);

    const wantedNames = new Set(wanted.map(uniqueName));
    for (const [unique, volume] of volumes) {
      if (wantedNames.has(unique) || obstacle === 'unmount') continue;
      this.#hardware.unmount(volume, machine);
      volumes.delete(unique);
    }
    for (const volume of wanted) volumes.set(uniqueName(volume), volume);

    // The controller must know that a volume is in use before the guest mounts it.
    const current = await this.#report(
      node,
      [...volumes.values()].filter(needsAttach).map(uniqueName).sort(),
    );
    if (!this.#liveMachine(name)) return;
    const attached = new Set(current.status.volumesAttached.map((volume) => volume.name));
    await Promise.all([
      ...active.map((pod) => this.#run(pod, machine, attached, obstacle)),
      ...stopped.map((pod) => this.#client.delete(KINDS.pod, pod.metadata, 0).catch(ignoreLostRace)),
    ]);
  }

  async #report(node: Node, volumesInUse: string[]): Promise<Node> {
    if (isReady(node) && volumesInUse.join() === node.status.volumesInUse.join()) return node;
    const heartbeat = { lastHeartbeatTime: timestamp(), ...READY };
    const conditions = isReady(node) ? undefined : withCondition(node, 'Ready', 'True', heartbeat);
    if (conditions) await this.#renew(node.metadata.name);
    return this.#client.patchStatus(KINDS.node, node, { volumesInUse, conditions });
  }

  async #run(pod: Pod, machine: Machine, attached: ReadonlySet<string>, obstacle?: Obstacle): Promise<void> {
    const volumes = volumesOfPod(this.#mirror, pod);
    if (!volumes) throw new Error(`The claims of pod ${pod.metadata.name} are not bound`);
    const mounted =
      obstacle !== 'mount' &&
      volumes
        .map(
          (volume) =>
            this.#hardware.isMounted(volume, machine) ||
            ((!needsAttach(volume) || attached.has(uniqueName(volume))) &&
              this.#hardware.mount(volume, machine)),
        )
        .every(Boolean);
    const running = mounted && obstacle !== 'image';
    const ready = running && obstacle !== 'readiness';
    if (pod.status.containerStatuses && isReady(pod) === ready) return;

    // Without running containers in its status, Kubernetes frees a pod's disks sooner than in life.
    const state = running
      ? { running: { startedAt: timestamp() } }
      : { waiting: { reason: obstacle === 'image' ? 'ImagePullBackOff' : 'ContainerCreating' } };
    const status = {
      phase: running ? 'Running' : pod.status.phase,
      conditions: withCondition(pod, 'Ready', ready ? 'True' : 'False'),
      containerStatuses: pod.spec.containers.map((container) => ({
        ...container,
        imageID: '',
        ready,
        started: running,
        restartCount: 0,
        state,
      })),
    };
    // The patch replaces every condition, so one made from a stale copy would undo another writer's.
    const { resourceVersion } = pod.metadata;
    await this.#client.patchStatus(KINDS.pod, pod, status, { resourceVersion }).catch(ignoreLostRace);
  }
}

function microTime(at: Millis = Date.now()): string {
  return new Date(at).toISOString().replace('Z', '000Z');
}
