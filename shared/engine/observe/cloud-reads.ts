import type { CloudDisk, Millis, Vm, VmId } from '../../core/model/resources.js';
import type { Timings } from '../../core/model/timings.js';
import type { RateLimiter } from '../limits/rate-limiter.js';
import type { Reservation } from '../limits/reservation.js';
import type { BulkRead, Ports, Reading, Wanted } from '../ports.js';
import { readDisks, readGroup } from './optional-reads.js';
import { ReadBatcher } from './read-batcher.js';

/** Fewer reconciles than this would save too few requests to be worth a batch's delay. */
const MANY_RECONCILES = 5;

export interface CloudReadsOptions extends Pick<Ports, 'provider' | 'clock'> {
  rateLimiter: RateLimiter;
  timings: Timings;
  /** How many reconciles this process is running. */
  running: () => number;
}

/** Reads VMs and disks for reconciles: at once and by id as a rule, and in batches during a storm. */
export class CloudReads {
  readonly #options: CloudReadsOptions;
  readonly #vms: ReadBatcher<Vm> | undefined;
  readonly #disks: ReadBatcher<CloudDisk> | undefined;
  /** The reconciles that have had an answer. */
  readonly #begun = new WeakSet<Reservation>();
  /** The latest reading of each VM, oldest first, and when it was last read as up and as busy. */
  readonly #latest = new Map<VmId, { vm: Vm; at: Millis; upAt?: Millis; busyAt?: Millis }>();
  #batchesUntil: Millis = -Infinity;

  constructor(options: CloudReadsOptions) {
    const { provider, timings } = options;
    const batcherOf = <Item extends { id: string }>(
      plan: ((wanted: readonly Wanted[]) => BulkRead<Item>[]) | undefined,
    ): ReadBatcher<Item> | undefined =>
      plan && new ReadBatcher({ ...options, plan, window: timings.firstPoll / 10 });
    this.#options = options;
    this.#vms = batcherOf(provider.bulk?.vms);
    this.#disks = batcherOf(provider.bulk?.disks);
  }

  /** It goes on for a check's lifetime, so that a reconcile which has reserved nothing can finish that way. */
  isBatching(reservation: Reservation): boolean {
    const { provider, clock, timings, running } = this.#options;
    if (provider.bulk && (running() >= MANY_RECONCILES || reservation.wasDeferred))
      this.#batchesUntil = clock.now() + timings.freshness;
    return this.isStorm();
  }

  /** Whether this process has lately had cause to batch. */
  isStorm(): boolean {
    return this.#options.clock.now() < this.#batchesUntil;
  }

  /** Whether any reconcile of this process has read the VM as up since then, within a check's lifetime. */
  wasUpSince(vm: VmId, since: Millis): boolean {
    return (this.#latest.get(vm)?.upAt ?? -Infinity) >= since;
  }

  /** Whether any reconcile of this process has since read an operation or a change that `checked` does not show. */
  hasChanged(checked: Vm, since: Millis): boolean {
    const latest = this.#latest.get(checked.id);
    if (!latest || latest.at < since) return false;
    const differs = (field: 'revision' | 'instanceUid'): boolean =>
      latest.vm[field] !== undefined && checked[field] !== undefined && latest.vm[field] !== checked[field];
    // Some providers' lists leave operations out, so a later reading does not show that one has ended.
    const becameBusy = !checked.busy && (latest.busyAt ?? -Infinity) >= since;
    return becameBusy || differs('revision') || differs('instanceUid');
  }

  async vms(reservation: Reservation, wanted: readonly Wanted[]): Promise<Reading<Vm>> {
    const { provider } = this.#options;
    return this.#noted(
      await this.#read('read-vms', this.#vms, reservation, wanted, (rest) => provider.readVms(rest)),
    );
  }

  async group(reservation: Reservation, id: string): Promise<Reading<Vm>> {
    return this.#noted(await readGroup(this.#options.provider, reservation, id));
  }

  disks(
    reservation: Reservation,
    wanted: readonly Wanted[],
    nodeVms: readonly VmId[],
  ): Promise<Reading<CloudDisk>> {
    const { provider } = this.#options;
    return this.#read('read-disks', this.#disks, reservation, wanted, (rest) =>
      readDisks(provider, rest, nodeVms),
    );
  }

  #noted(reading: Reading<Vm>): Reading<Vm> {
    const { clock, timings } = this.#options;
    const now = clock.now();
    for (const [id, { at }] of this.#latest) {
      if (now - at <= timings.freshness) break;
      this.#latest.delete(id);
    }
    for (const vm of reading.found) {
      const earlier = this.#latest.get(vm.id);
      const upAt = vm.power === 'running' || vm.power === 'starting' ? now : earlier?.upAt;
      this.#latest.delete(vm.id);
      this.#latest.set(vm.id, { vm, at: now, upAt, busyAt: vm.busy ? now : earlier?.busyAt });
    }
    return reading;
  }

  async #read<Item extends { id: string }>(
    call: 'read-vms' | 'read-disks',
    batcher: ReadBatcher<Item> | undefined,
    reservation: Reservation,
    wanted: readonly Wanted[],
    readById: (wanted: readonly Wanted[]) => Promise<Reading<Item>>,
  ): Promise<Reading<Item>> {
    const isBatched = batcher !== undefined && this.isBatching(reservation);
    const { found, failed }: Reading<Item> = isBatched
      ? await batcher.read(wanted)
      : { found: [], failed: [] };
    const answered = new Set([...found, ...failed].map(({ id }) => id));
    const rest = wanted.filter(({ id }) => !answered.has(id));
    if (rest.length > 0) {
      const cost = this.#options.provider.cost(call, rest.length);
      // Deferring a reconcile that has begun would waste all that it has read.
      if (isBatched && this.#begun.has(reservation)) await reservation.coverAhead(cost);
      const alone = await reservation.read(cost, rest, () => readById(rest));
      found.push(...alone.found);
      failed.push(...alone.failed);
    }
    this.#begun.add(reservation);
    return { found, failed };
  }
}
