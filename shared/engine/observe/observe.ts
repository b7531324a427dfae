import { qualifiedName } from '../../core/describe/text.js';
import { blockedPodsOf } from '../../core/diagnosis/blocked-pods.js';
import { ignoreServiceError, type ServiceError } from '../../core/model/errors.js';
import type { Evidence } from '../../core/model/evidence.js';
import { namingOf } from '../../core/model/provider-naming.js';
import type { DiskId, Pod, VmId } from '../../core/model/resources.js';
import type { ClusterState } from '../../core/state/cluster-state.js';
import {
  isDown,
  isLive,
  isManyNodeFilesystem,
  isRecorded,
  namespacesOf,
  recordNamesOf,
  refsOf,
  waitingPods,
  type Disk,
  type Host,
} from '../../core/state/host.js';
import type { ReadSpan } from '../../core/state/vm-status.js';
import type { ReconcileContext } from '../reconcile/context.js';
import { findAttachedUnseen } from '../resync/attachment-index.js';
import type { VmRecord } from '../store/records.js';
import type { ClusterLists } from './list-cache.js';
import { locate, readASibling, readSuccessors, type Search } from './locate.js';
import { ObjectReader } from './object-reader.js';
import { hasLooseEnds, hasReturnedDisk, isLeftToDriver, isSettled, otherVmsOf } from './read-scope.js';

/** The evidence about one VM's disks: complete for those, and silent on the rest of the cluster. */
export interface Observation {
  evidence: Evidence;
  read: ReadSpan;
  /** The disks for which the evidence is complete. */
  focus: ReadonlySet<DiskId>;
  /** The VMs that the cloud was asked about along with their Nodes: this one, and those its disks lead to. */
  visited: ReadonlySet<VmId>;
  clusterWide: boolean;
  /** The CSI driver is detaching the disks, so nothing can be due and they were not read. */
  leftToDriver: boolean;
  errors: ServiceError[];
  listPods: ObjectReader['listPods'];
}

/** Follows the references outward from one VM. The number of requests does not depend on the cluster's size. */
class Observer implements Search {
  readonly context: ReconcileContext;
  readonly reader: ObjectReader;
  readonly #record: VmRecord;
  readonly #vm: VmId;
  readonly #visited = new Set<VmId>();
  readonly #focus = new Set<DiskId>();
  #clusterLists: ClusterLists | undefined;

  constructor(context: ReconcileContext) {
    this.context = context;
    this.reader = new ObjectReader(context, context.reservation);
    this.#record = context.record;
    this.#vm = context.request.key.id;
  }

  async clusterLists(): Promise<ClusterLists> {
    const { clock, listCache, timings, request } = this.context;
    const recently = clock.now() - timings.suspiciousWait;
    this.#clusterLists ??= await listCache.since(
      request.reason === 'resync' ? Math.max(request.since, recently) : recently,
    );
    return this.#clusterLists;
  }

  async observe(): Promise<Observation> {
    const { reader } = this;
    const { evidence } = reader;
    const { timings, approval } = this.context;
    // The VM is read before its Lease, so a Lease that later differs was renewed after the cloud said off.
    await this.#visit([this.#vm]);
    const leftToDriver = !approval && isLeftToDriver(this.#host(), this.#record, evidence.now, timings);
    if (!leftToDriver) {
      if (this.#record.clusterWide || hasReturnedDisk(this.#host(), this.#record)) await this.clusterLists();
      await this.#followDisks();
      if (!this.#clusterLists && hasLooseEnds(this.#host(), evidence.now, timings)) {
        await this.clusterLists();
        await this.#followDisks();
      }
      await readSuccessors(this, this.#vm);
      if (
        this.#clusterLists ||
        (namingOf(this.context.naming, this.#vm).driverDetachesDangling && isDown(this.#host()))
      )
        evidence.history.attachedUnseen = await findAttachedUnseen(this.context, reader.state());
    }
    return {
      evidence,
      read: { from: evidence.now, until: this.context.clock.now() },
      focus: this.#focus,
      visited: this.#visited,
      clusterWide: this.#clusterLists !== undefined || this.#record.clusterWide === true,
      leftToDriver,
      errors: reader.errors,
      listPods: (filter) => reader.listPods(filter),
    };
  }

  #host(state: ClusterState = this.reader.state()): Host {
    return state.hosts.ofVm(this.#vm);
  }

  /** Reads VMs, their Nodes, and everything that is recorded there. */
  async #visit(ids: readonly VmId[]): Promise<void> {
    const fresh = [...new Set(ids)].filter((id) => !this.#visited.has(id));
    for (const id of fresh) this.#visited.add(id);
    await this.reader.vms(fresh);
    await Promise.all(
      fresh.map(async (id) => {
        const known = this.reader.evidence.nodes.find(({ vm }) => vm === id)?.name;
        const names = await locate(this, id, id === this.#vm ? this.#record.node : known);
        await Promise.all(names.map((name) => this.#readNode(name)));
      }),
    );
  }

  async #readNode(name: string): Promise<void> {
    const { reader } = this;
    const node = await reader.node(name);
    const tracked =
      this.#record.open?.tracked.flatMap(({ refs, recoveredAt }) => (recoveredAt ? [] : refs)) ?? [];
    await Promise.all([
      reader.lease(name),
      reader.listPods({ node: name }).then((pods) => Promise.all(pods.map((pod) => reader.pod(pod)))),
      reader.attachmentsOf([...(node?.attached ?? []), ...(node?.inUse ?? []), ...tracked], name),
      ...(this.#clusterLists?.attachmentsOn(name) ?? []).map((attachment) =>
        reader.attachment(attachment.name),
      ),
    ]);
  }

  /** The disks in focus whose state on other VMs matters. */
  #focused(): Disk[] {
    const state = this.reader.state();
    return [...this.#focus]
      .flatMap((id) => state.disks.get(id) ?? [])
      .filter((disk) => !isManyNodeFilesystem(disk));
  }

  async #followDisks(): Promise<void> {
    const { reader } = this;
    const { nodeName } = this.#host();
    if (nodeName !== undefined) await this.#readNode(nodeName);
    for (const at of this.#host().disks)
      if (at.held || isRecorded(at) || at.finishedPods.length > 0) this.#focus.add(at.disk.id);
    for (const { disk } of this.#record.status.pendingOperations) this.#focus.add(disk);
    for (const disk of this.#record.status.failingDisks ?? []) this.#focus.add(disk);
    // Under a reused node name, a record is seen to be this VM's only once the cloud has been asked about its disk.
    for (const { id, hosts } of reader.state().disks.values()) {
      if (hosts.some(({ attachments }) => attachments.some(({ vm }) => vm === this.#vm))) this.#focus.add(id);
    }
    if (this.#focus.size === 0) return;

    await this.#readVolumes();
    await this.#readWaitingPods();
    await this.#readVolumes();
    await this.#readAttachments();
    await this.#readWhyPodsWait();

    const state = reader.state();
    const settled = new Set(
      this.#host(state)
        .disks.filter((at) => isSettled(at, state))
        .map(({ disk }) => disk.id),
    );
    const nodeVms = (this.#clusterLists?.nodes ?? reader.evidence.nodes).flatMap(({ vm }) => vm ?? []);
    const unsettled = [...this.#focus].filter((id) => !settled.has(id));
    await reader.disks(unsettled, [this.#vm, ...nodeVms]);
    await this.#visit(this.#focused().flatMap((disk) => otherVmsOf(disk, this.#vm)));
    await this.#readAttachments();
    // If that Node's own VM runs, its Lease says nothing about this one.
    await reader.vms([this.#host().sameNameHost?.vmId ?? []].flat());
    await this.#readStrays();
    await reader.jobs(unsettled);
  }

  async #readVolumes(): Promise<void> {
    const claims =
      this.#record.open?.tracked.flatMap((one) => (this.#focus.has(one.disk) ? one.claims : [])) ?? [];
    const volumes = [...this.#focus].flatMap((disk) => this.#clusterLists?.volumesOf(disk) ?? []);
    await Promise.all([
      ...claims.map((claim) => this.reader.claim(claim)),
      ...volumes.map(({ name }) => this.reader.volume(name)),
    ]);
  }

  /** Finds the pods that wait for these disks. Their other disks join the focus, since they move together. */
  async #readWaitingPods(): Promise<void> {
    const { reader } = this;
    const disks = this.#focused();
    const claims = new Set(disks.flatMap((disk) => disk.claims.map(qualifiedName)));
    const namespaces = this.#clusterLists ? [undefined] : [...new Set(disks.flatMap(namespacesOf))];
    const lists = await Promise.all(
      namespaces.map((namespace) => reader.listPods({ namespace, pendingOnly: true })),
    );
    const wantsOne = (pod: Pod): boolean =>
      pod.claims.some(({ name }) => claims.has(`${pod.namespace}/${name}`)) ||
      pod.inlineDisks.some(({ disk }) => this.#focus.has(disk));
    const pods = lists.flat().filter(wantsOne);
    await Promise.all(
      pods.flatMap((pod) => [reader.pod(pod), ...(pod.node === undefined ? [] : [reader.node(pod.node)])]),
    );
    const state = reader.state();
    for (const pod of pods)
      if (pod.node !== undefined) for (const disk of state.disksOf(pod)) this.#focus.add(disk.id);
  }

  /** Reads each disk's VolumeAttachment on every host where it has a trace, under each of its spellings. */
  async #readAttachments(): Promise<void> {
    const { reader } = this;
    await Promise.all(
      this.#focused().flatMap((disk) => [
        ...disk.hosts.flatMap(({ host }) =>
          recordNamesOf(host).map((name) => reader.attachmentsOf(refsOf(disk), name)),
        ),
        ...(this.#clusterLists?.attachmentsOf(disk.id) ?? []).flatMap(({ name, node }) => [
          reader.attachment(name),
          reader.node(node),
        ]),
      ]),
    );
  }

  /** Only a refusal can come of this, and a dead VM's fail-over outranks it, so a dead VM is spared the reads. */
  async #readWhyPodsWait(): Promise<void> {
    const { reader } = this;
    const state = reader.state();
    if (!isLive(this.#host(state))) return;
    const disks = [...this.#focus].flatMap((id) => state.disks.get(id) ?? []);
    const pods = disks.flatMap(({ hosts }) => hosts.flatMap((at) => [...at.pods, ...at.finishedPods]));
    await reader.events(pods);
    const explained = reader.state();
    const mounting = [...this.#focus]
      .flatMap((id) => explained.disks.get(id) ?? [])
      .flatMap((disk) => blockedPodsOf(disk, explained).flatMap(({ at }) => at?.host.node?.name ?? []));
    await Promise.all(mounting.map((node) => reader.slots(node).catch(ignoreServiceError)));
  }

  /** What only some causes need: whose a VM with no Node is, and the slots where a pod waits. */
  async #readStrays(): Promise<void> {
    const hosts = this.#focused().flatMap((disk) => disk.hosts);
    const stray = hosts.find(
      ({ host, held }) => host.vm && !host.ours && (held || host.nodeName !== undefined),
    )?.host.vmId;
    const reason = stray && (await readASibling(this, stray, await this.clusterLists()));
    if (reason) this.reader.evidence.gaps.push({ kind: 'vms', reason });
    const unattached = hosts.filter(
      (at) => waitingPods(at).length > 0 && !at.disk.hosts.some(({ held }) => held),
    );
    await Promise.all(
      unattached.flatMap(({ host }) => (host.node ? [this.reader.slots(host.node.name)] : [])),
    );
  }
}

/** Enough for the usual VM, so that in a storm its first reconcile does not wait for the rate limiter twice. */
const USUAL_DISKS = 4;

export async function observe(context: ReconcileContext): Promise<Observation> {
  const { provider, timings, record, reservation, lock } = context;
  const expectsStuckDisks =
    (record.status.offAt ?? 0) > (record.reconciledAt ?? 0) && !record.open?.tracked.length;
  const oneVm = provider.cost('read-vms', 1);
  // The second VM is one that could take the pods. A batch pays for itself.
  if (!context.cloudReads.isBatching(reservation))
    await reservation.cover(
      oneVm + (expectsStuckDisks ? oneVm + provider.cost('read-disks', USUAL_DISKS) : 0),
    );
  const first = await new Observer(context).observe();
  // Listing a large cluster can use up the check's freshness. The lists are cached by now.
  const tookTooLong = first.clusterWide && first.read.until - first.read.from > timings.freshness / 2;
  const observation =
    tookTooLong && first.errors.length === 0 ? await new Observer(context).observe() : first;
  for (const error of observation.errors) lock.backOff(error);
  return observation;
}
