import { isCloudDisk, type Millis, type VmId } from '../../../shared/core/model/resources.js';
import type { Policy } from '../../../shared/core/model/policy.js';
import type { Invocation } from '../ports/invocation.js';
import { isDown } from '../world/machine.js';
import type { Landing } from './guest-safety.js';
import { checkOf } from './reads.js';

/** The breaker admits a VM a moment before its first write lands. */
const ADMISSION_SLACK: Millis = 25_000;

/**
 * A VolumeAttachment can have been made for another VM than the one that its Node names. Deleting it is
 * work on the Node's VM if that is dead, and the cloud does not show that the disk is elsewhere.
 */
function vmWorkedOn({ invocation, write, subject }: Landing): VmId {
  const named = 'attachment' in write ? invocation.nodeVms.get(write.attachment.node) : undefined;
  const vm = named === undefined ? undefined : invocation.vms.get(named)?.vm;
  if (!vm || !isDown(vm.power)) return subject.vm;
  const mayBeThere = subject.disks.every(
    (disk) => !isCloudDisk(disk) || vm.disks.some((held) => held.disk === disk),
  );
  return mayBeThere ? vm.id : subject.vm;
}

/** The VMs that were read as dead and have had the written object's node name, if no Node says whose it is. */
function namesakes(landing: Landing): VmId[] {
  const { world, invocation, write } = landing;
  const name = 'pod' in write ? write.pod.node : 'attachment' in write ? write.attachment.node : undefined;
  const check = checkOf(landing);
  if (name === undefined || !check.has('node', name) || check.node(name)?.vm !== undefined) return [];
  return world.fleet.machines
    .filter(({ id, node }) => node === name && isDown(invocation.vms.get(id)?.vm.power ?? 'running'))
    .map(({ id }) => id);
}

/** The breaker and the limit on attempts, for writes that no person confirmed. */
export class Limits {
  readonly #breaker: Policy['breaker'];
  /** When the first write of each VM's latest spell landed, and the last. */
  readonly #spells = new Map<VmId, { first: Millis; last: Millis }>();
  readonly #attempts = new Map<string, { times: Millis[]; at: Millis }>();
  /** When each invocation first read the pause switch. It takes no attempt before that. */
  readonly #switchReads = new WeakMap<Invocation, Millis>();
  #resetAt = -Infinity;

  constructor(policy: Policy) {
    this.#breaker = policy.breaker;
  }

  reset(now: Millis): void {
    this.#resetAt = now;
    for (const spell of this.#spells.values()) spell.first = -Infinity;
    this.#attempts.clear();
  }

  sawSwitch(invocation: Invocation, now: Millis): void {
    if (!this.#switchReads.has(invocation)) this.#switchReads.set(invocation, now);
  }

  judge(landing: Landing): void {
    const { write, approved } = landing;
    const isAside = ['untaint-node', 'retry-attach', 'placeholder-node'].includes(write.action);
    if (isAside || landing.subject.isElsewhere || approved.length > 0) return;
    this.#countVm(landing);
    if (write.action === 'delete-pod' || write.action === 'detach') this.#countAttempt(landing);
  }

  #countVm(landing: Landing): void {
    const { world, ledger } = landing;
    const { window, minVms, percentOfNodes } = this.#breaker;
    const now = world.clock.now();
    const vm = vmWorkedOn(landing);
    const candidates = [vm, ...namesakes(landing)];
    const spell = candidates.map((id) => this.#spells.get(id)).find((one) => one && now - one.last < window);
    if (spell) {
      spell.last = now;
      return;
    }
    const fresh = { first: now, last: now };
    for (const id of namesakes(landing).includes(vm) ? candidates : [vm]) this.#spells.set(id, fresh);
    const begun = [...new Set(this.#spells.values())].filter(
      ({ first }) => now - first < window - ADMISSION_SLACK,
    ).length;
    const limit = Math.max(minVms, Math.floor((world.scene.vms * percentOfNodes) / 100));
    if (begun > limit)
      ledger.violate('breaker', `work began on ${begun} VMs in one window, and the limit is ${limit}`);
  }

  #countAttempt({ world, ledger, watch, invocation, write, subject }: Landing): void {
    // Such an invocation may have taken one attempt for each disk from the count that the reset cleared.
    const straddlesReset = (this.#switchReads.get(invocation) ?? Infinity) <= this.#resetAt;
    const { guest } = subject;
    for (const disk of subject.disks) {
      const spell = isDown(guest.power) ? guest.since : watch.firstUnclaimed(guest, disk);
      const key = `${write.action} ${disk} ${guest.instanceUid} ${spell}`;
      const last = this.#attempts.get(key);
      // Pods that were there together go in one attempt.
      if (last && 'pod' in write && write.pod.scheduledAt < last.at) continue;
      const now = world.clock.now();
      // A disk that no pod wants has recovered once it is free. Its detaches then count only within the window.
      const workload = world.workloadWith(disk);
      const isWanted = workload !== undefined && world.podsOf(workload).length > 0;
      const attachedAt = write.action === 'detach' && !isWanted ? world.fleet.attachedAt(disk) : undefined;
      const from = Math.min(attachedAt ?? -Infinity, now - this.#breaker.window + ADMISSION_SLACK);
      const times = straddlesReset && !last ? [] : [...(last?.times ?? []).filter((at) => at >= from), now];
      this.#attempts.set(key, { times, at: now });
      const count = times.length;
      if (count > this.#breaker.attemptsPerDisk) {
        ledger.violate('attempts', `${write.action} number ${count} for ${disk} in one spell on ${guest.id}`);
      }
    }
  }
}
