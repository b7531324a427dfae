import type { Millis, Taint, VmId } from '../../../shared/core/model/resources.js';
import type { Policy } from '../../../shared/core/model/policy.js';
import type { WriteOptions } from '../../../shared/engine/ports.js';
import type { Invocation } from '../ports/invocation.js';
import { targetOf, type Write } from '../ports/write.js';
import { isDown, isGone } from '../world/machine.js';
import { isUnsticks } from '../world/taints.js';
import { attachmentName } from '../world/workload.js';
import type { World } from '../world/world.js';
import type { Approved } from './approvals.js';
import type { Ledger } from './ledger.js';
import { brokenRuleOf } from './power-off.js';
import { checkOf, FRESHNESS, unawareFrom } from './reads.js';
import type { Subject } from './subject.js';

/** A Node turns NotReady this long after its kubelet last reported. */
const NOT_READY_AFTER: Millis = 50_000;

export interface Sending {
  invocation: Invocation;
  write: Write;
  options: WriteOptions;
  subject: Subject;
  approved: Approved[];
  /** It deletes a deleted VM's VolumeAttachment, and a confirmed plan lists that very one. */
  isListedLeftover: boolean;
}

function othersOf(taints: readonly Taint[]): string {
  return JSON.stringify(taints.filter((taint) => !isUnsticks(taint)));
}

/** Promises 2, 4, 5, 6 and 7, the plan and the mode: what must be so at the moment that a write is sent. */
export class WriteProtocol {
  readonly #world: World;
  readonly #ledger: Ledger;
  readonly #policy: Policy;
  readonly #lastWrites = new Map<VmId, { invocation: Invocation; at: Millis }>();
  readonly #sent = new Map<Invocation, { at: Millis; write: Write }[]>();
  /** Each invocation's latest read of the pause switch. */
  readonly #switchReads = new Map<Invocation, { at: Millis; paused: boolean }>();

  constructor(world: World, ledger: Ledger, policy: Policy) {
    this.#world = world;
    this.#ledger = ledger;
    this.#policy = policy;
  }

  sawSwitch(invocation: Invocation, paused: boolean): void {
    this.#switchReads.set(invocation, { at: this.#world.clock.now(), paused });
  }

  judge(sending: Sending): void {
    const { invocation, write, subject } = sending;
    if ('taints' in write && othersOf(write.taints) !== othersOf(write.node.taints)) {
      this.#ledger.violate('6 taint', `${write.action} changes someone else's taint on ${write.node.name}`);
    }
    if (write.action === 'untaint-node') return;
    if (!invocation.isFirstRelease) this.#judgePlan(sending);
    this.#judgeAuthority(sending);
    if (write.action === 'power-off') this.#judgePowerOff(sending);
    this.#judgeRecord(sending);
    if (write.action === 'force-detach' && !invocation.isFirstRelease) this.#judgeSnapshots(sending);
    const takesFromVm =
      write.action !== 'retry-attach' && write.action !== 'snapshot' && !subject.isElsewhere;
    if (takesFromVm) this.#judgeCheck(sending);
    if ('vm' in write) this.#judgeCloudWrite(sending, write);

    const at = this.#world.clock.now();
    if (takesFromVm) this.#lastWrites.set(subject.vm, { invocation, at });
    this.#sent.set(invocation, [...(this.#sent.get(invocation) ?? []), { at, write }]);
  }

  #judgePlan({ invocation, write }: Sending): void {
    const name = 'vm' in write ? write.vm.name : targetOf(write);
    const steps = [...invocation.plans.values()].flat();
    if (!steps.some(([action, target]) => action === write.action && target === name))
      this.#ledger.violate('plan', `${write.action} of ${name} was not in the reconcile's plan`);
  }

  #judgeAuthority({ write, approved, isListedLeftover }: Sending): void {
    const { action } = write;
    if (this.#policy.mode === 'observe') this.#ledger.violate('mode', `${action} in observe mode`);
    const isConfirmed = approved.length > 0 || isListedLeftover;
    if (this.#policy.mode === 'manual' && !isConfirmed && action !== 'retry-attach') {
      this.#ledger.violate('mode', `${action} in manual mode, with no confirmed plan`);
    }
    const isOptedOut =
      (action === 'placeholder-node' && !this.#policy.allowPlaceholderNodes) ||
      (action === 'snapshot' && !this.#policy.snapshotBeforeForceDetach);
    if (isOptedOut) this.#ledger.violate('mode', `${action} without its setting`);
    if (
      action === 'snapshot' &&
      !approved.some(({ remedy, disk }) => remedy === 'force-detach' && disk === write.name)
    )
      this.#ledger.violate('4 approval', `the snapshot of ${write.name} is for no approved force-detach`);
    const isStrong = action === 'force-detach' || action === 'reapply';
    const disks = 'disks' in write ? write.disks : [undefined];
    const isApproved = disks.every((disk) =>
      approved.some((finding) => finding.remedy === action && finding.disk === (disk ?? finding.disk)),
    );
    if (isStrong && !isApproved)
      this.#ledger.violate('4 approval', `${action} of ${targetOf(write)} was not approved`);
  }

  /** An approval lapses when the node comes back to work, and when it gets a pod that the plan did not show. */
  #judgePowerOff(sending: Sending): void {
    const { invocation, subject, approved } = sending;
    const confirmedAt = Math.max(...approved.map((finding) => finding.confirmedAt));
    const isNew = (at: Millis, readAt: Millis): boolean => at > confirmedAt && at < readAt;
    const node = this.#world.nodeOf(subject.guest);
    const wasReady =
      node &&
      !node.ready &&
      isNew(node.readySince - NOT_READY_AFTER, unawareFrom(sending, 'node', node.name));
    const hasNewPod = this.#world.pods.all.some(
      (pod) =>
        pod.node === subject.node && isNew(pod.scheduledAt, unawareFrom(sending, 'pods', subject.node)),
    );
    const wasApproved = approved.some(({ remedy }) => remedy === 'power-off');
    if (wasApproved && !wasReady && !hasNewPod) return;
    const what = `power-off of ${subject.vm} ${wasApproved ? 'rests on an approval of an earlier problem' : 'was not approved'}`;
    if (this.#policy.autoPowerOffAfter === undefined) return this.#ledger.violate('4 approval', what);
    const unread = (['node', 'lease', 'pods'] as const).find(
      (kind) => !checkOf(sending).has(kind, subject.node),
    );
    const broken =
      brokenRuleOf(this.#world, this.#policy, invocation, subject) ??
      (unread && `the read of its ${unread} is not fresh`);
    if (broken !== undefined) this.#ledger.violate('4 power-off', `${what}, and ${broken}`);
  }

  #judgeSnapshots({ subject, approved }: Sending): void {
    if (!this.#policy.snapshotBeforeForceDetach) return;
    for (const disk of subject.disks) {
      const askedAt = Math.min(...approved.filter((one) => one.disk === disk).map((one) => one.confirmedAt));
      if (!this.#world.snapshots.isTaken(disk, askedAt))
        this.#ledger.violate('4 snapshot', `${disk} is force-detached, and no snapshot of it has been taken`);
    }
  }

  #judgeRecord({ invocation, write }: Sending): void {
    const intent = invocation.intents.indexOf(write.action);
    if (intent >= 0) invocation.intents.splice(intent, 1);
    else this.#ledger.violate('5 intent', `${write.action} was sent with no record of the intent`);
    const now = this.#world.clock.now();
    const read = this.#switchReads.get(invocation);
    // Writes that go out together may share one read of the switch.
    const previous = this.#sent.get(invocation)?.findLast((sent) => sent.write.action !== write.action);
    if (!read || read.paused || now - read.at > FRESHNESS || read.at < (previous?.at ?? -Infinity)) {
      const why = read?.paused ? 'although the switch said paused' : 'without a new read of the pause switch';
      this.#ledger.violate('5 pause', `${write.action} was sent ${why}`);
    }
  }

  #judgeCheck({ invocation, write, options, subject }: Sending): void {
    const reading = invocation.vms.get(subject.vm);
    // Nothing gives the id of a deleted VM that no record names. The list of its group shows it gone, and so does
    // a read of the VM that has its Node now.
    const isNameless =
      'attachment' in write && write.attachment.vm === undefined && isGone(subject.guest.power);
    const successor = invocation.vms.get(invocation.nodeVms.get(subject.node ?? '') ?? '');
    const shownGoneAt = Math.max(invocation.reads.last('group'), successor?.at ?? -Infinity);
    const readAt = reading?.at ?? (isNameless ? shownGoneAt : -Infinity);
    const checks = new Map([[`read of ${subject.vm}`, readAt]]);
    // Only the Node can say whose such a VolumeAttachment is.
    if ('attachment' in write && isNameless && !reading)
      checks.set('read of the Node', invocation.reads.last('node', write.attachment.node));
    if ('disks' in write && subject.node) {
      if (reading && !isDown(reading.vm.power)) {
        checks.set('read of the Node', invocation.reads.last('node', subject.node));
        checks.set('list of its pods', invocation.reads.last('pods', subject.node));
      }
      for (const ref of this.#world.workloads.flatMap(({ refs }) => refs)) {
        if (!write.disks.includes(ref.disk) || !this.#world.nodeOf(subject.guest)) continue;
        const name = attachmentName(ref, subject.node);
        checks.set(`read of ${name}`, invocation.reads.last('attachment', name));
      }
    }
    for (const [check, at] of checks) {
      if (options.sendBy - at <= FRESHNESS) continue;
      const age = at === -Infinity ? 'never made' : `up to ${(options.sendBy - at) / 1000} s old`;
      this.#ledger.violate('2 freshness', `${write.action} rests on a ${check} that is ${age}`);
    }
    const last = this.#lastWrites.get(subject.vm);
    if (last && last.invocation !== invocation && reading && last.at > reading.at) {
      this.#ledger.violate(
        '6 lock',
        `invocations ${last.invocation.number} and ${invocation.number} both write on one check of ${subject.vm}`,
      );
    }
  }

  #judgeCloudWrite({ invocation, approved }: Sending, { action, vm }: Extract<Write, { vm: unknown }>): void {
    const reading = invocation.vms.get(vm.id)?.vm;
    if (vm.instanceUid !== reading?.instanceUid || vm.revision !== reading?.revision) {
      this.#ledger.violate(
        '2 precondition',
        `${action} does not carry the instance UID and revision that were read`,
      );
    }
    if (reading?.busy && !approved.some(({ escalated }) => escalated)) {
      this.#ledger.violate('7 rate limit', `${action} on ${vm.id}, which has an operation in progress`);
    }
    if (
      this.#sent.get(invocation)?.some(({ write }) => write.action === action && targetOf(write) === vm.id)
    ) {
      this.#ledger.violate('7 rate limit', `one invocation sent ${action} to ${vm.id} twice`);
    }
  }
}
