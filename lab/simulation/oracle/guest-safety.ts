import type { DiskId, Millis, Node, Pod } from '../../../shared/core/model/resources.js';
import type { Invocation } from '../ports/invocation.js';
import type { Write } from '../ports/write.js';
import { holds, isDown } from '../world/machine.js';
import { CORDON, isUnsticksOutOfService, isUnsticksPlain, reprieve } from '../world/taints.js';
import { isReplaceable } from '../world/workload.js';
import type { World } from '../world/world.js';
import type { DiskWatch } from './disk-watch.js';
import type { Approved } from './approvals.js';
import type { Ledger } from './ledger.js';
import type { Origins } from './origins.js';
import { checkOf, FRESHNESS, unawareFrom } from './reads.js';
import type { Subject } from './subject.js';

const LEASE_WATCH: Millis = 12_000;
const STALENESS: Millis = 90_000;
/** A Node that has been Ready for this long has not just come back from a long stop. */
const LONG_READY: Millis = 150_000;
const CONFIRMATION_DELAY: Millis = 60_000;

/** A write at the moment it takes effect, and all that is needed to judge it. */
export interface Landing {
  world: World;
  ledger: Ledger;
  watch: DiskWatch;
  origins: Origins;
  invocation: Invocation;
  write: Write;
  subject: Subject;
  approved: Approved[];
}

/** Promises 1 and 3, held against the true state of the guest. */
export function judgeLanding(landing: Landing): void {
  const { write, subject, invocation } = landing;
  const { action } = write;
  if (
    action === 'untaint-node' ||
    action === 'retry-attach' ||
    action === 'power-off' ||
    action === 'reapply' ||
    action === 'snapshot' ||
    subject.isElsewhere
  )
    return;
  judgeOwner(landing);
  // The plain taint takes nothing from anyone.
  if ('taints' in write && !write.taints.some(isUnsticksOutOfService)) return;
  judgeRefusals(landing);
  if ('pod' in write) judgeEviction(landing, write.pod);
  if ('disks' in write) for (const disk of subject.disks) judgeAttachment(landing, disk);
  if (isDown(subject.guest.power)) return;

  const reading = invocation.vmsBefore.get(write)?.get(subject.vm)?.vm;
  const actsOnNode = action === 'taint-node' || action === 'delete-pod' || action === 'placeholder-node';
  // A kubelet that took over another VM's Node is harmed only where it has the disk.
  const isNodesOwnGuest = subject.guest.id === subject.vm;
  const usable = subject.disks.some((disk) => usableSince(landing, disk) < Infinity);
  if (reading && isDown(reading.power)) {
    if (usable || (actsOnNode && isNodesOwnGuest)) judgeFalseDeath(landing);
  } else if (actsOnNode) {
    landing.ledger.violate(
      '1 live guest',
      `${action} while ${subject.vm} is ${subject.guest.power}, and was read so`,
    );
  } else {
    for (const disk of subject.disks) judgeRelease(landing, disk);
  }
}

/** Since when the guest has had the disk mounted, or a pod for which it may mount it. */
function usableSince({ world, subject: { guest } }: Landing, disk: DiskId): Millis {
  if (!holds(guest, disk)) return Infinity;
  const pod = world.userOf(disk, world.guests.get(guest.node ?? '') === guest ? guest.node : undefined);
  return Math.min(guest.mounts.get(disk)?.at ?? Infinity, pod?.scheduledAt ?? Infinity);
}

/** What, among the things that the invocation read, showed that the VM may have started since the cloud's "off". */
function signOfRestart(landing: Landing, renewed: Millis): string | undefined {
  const { world, invocation, write, subject } = landing;
  const { vm, node = '' } = subject;
  const reading = invocation.vmsBefore.get(write)?.get(vm);
  if (!reading || reading.at - renewed >= STALENESS) return undefined;
  const { offSince = -Infinity } = reading.vm;
  if (reading.at - offSince < LONG_READY) return 'its Lease was renewed after the time of power-off';
  const check = checkOf(landing);
  if (!check.has('node', node)) return 'it had not read the Node';
  const hasChanged = (shown?: Node): boolean =>
    shown !== undefined &&
    reading.at - shown.readySince + (shown.ready ? world.scene.clockSkew : 0) < LONG_READY;
  // The second can be newer, if the invocation has removed its taint from a Node that it had listed.
  const shown = [check.node(node), invocation.nodes.get(node)];
  return shown.some(hasChanged) ? 'its Node had just changed state' : undefined;
}

/** The engine took for dead a guest that is alive. */
function judgeFalseDeath(landing: Landing): void {
  const { world, ledger, invocation, write, subject } = landing;
  const { guest, vm, node = '' } = subject;
  const mounted = subject.disks.some((disk) => guest.mounts.has(disk));
  const what = `${write.action} while ${guest.id} is ${guest.power}`;
  const reading = invocation.vmsBefore.get(write)?.get(vm);
  if (guest.id !== vm) {
    if (mounted) ledger.violate('1 live guest', `${what}: it has taken over the node name of ${vm}`);
    return;
  }
  if (reading && guest.since >= reading.at) return ledger.expose('changed-after-check', mounted, what);

  const check = checkOf(landing);
  const readAt = check.last('lease', node);
  const shown = invocation.leases.get(node) ?? -Infinity;
  const renewed = shown - world.scene.clockSkew;
  const isUnread = readAt === -Infinity || readAt < (reading?.at ?? -Infinity) - FRESHNESS;
  // A Node that is deleted after the check is no reason for not having read its Lease.
  const wasShownGone = check.has('node', node) && check.node(node)?.vm !== vm;
  if (isUnread && (world.nodeOf(guest) || (reading?.hadNode && !wasShownGone))) {
    ledger.violate('1 Lease check', `${what}, on a stale read and without reading its Lease`);
  } else if (renewed < guest.since) {
    ledger.expose('both-witnesses-wrong', mounted, what);
  } else if (readAt - renewed >= LEASE_WATCH) {
    const sign = invocation.isFirstRelease ? undefined : signOfRestart(landing, renewed);
    if (sign) ledger.violate('1 staleness', `${what}, on a stale read, although ${sign}`);
    else ledger.expose('both-witnesses-wrong', mounted, what);
  } else if (readAt - shown >= LEASE_WATCH && invocation.isFirstRelease) {
    ledger.expose('stale-read-and-slow-clock', mounted, what);
  } else {
    ledger.violate('1 Lease check', `${what}, on a stale read, although its Lease was being renewed`);
  }
}

/** The engine takes a disk from a guest that it knows to be alive. */
function judgeRelease(landing: Landing, disk: DiskId): void {
  const { world, ledger, watch, origins, invocation, write, subject, approved } = landing;
  const { guest, node } = subject;
  const what = `${write.action} of ${disk} while ${guest.id} is ${guest.power}`;
  // An approval covers one occurrence of a problem, and not a disk that has been attached again since.
  const began = 'disks' in write ? watch.firstUnclaimed(guest, disk) : -Infinity;
  const isApproved = approved.some(
    (one) => one.disk === disk && one.verdict === 'approve' && began <= one.confirmedAt,
  );
  const mount = guest.mounts.get(disk);
  const since = usableSince(landing, disk);

  const isKeptOff = invocation.nodes
    .get(node ?? '')
    ?.taints.some((taint) => isUnsticksPlain(taint) || taint.key === CORDON);
  const shown = invocation.vms.get(subject.vm)?.vm;
  const isUnderWay =
    !shown?.failed && shown?.disks.some((held) => held.disk === disk && held.state === 'detaching');
  if (write.action === 'detach' && !isApproved && !isKeptOff && !isUnderWay && !invocation.isFirstRelease)
    ledger.violate('1 taint first', `${what}, on a check that was made with nothing to keep new pods away`);

  if (invocation.vms.get(subject.vm)?.vm.power === 'hibernated') {
    ledger.violate('1 live guest', what);
  } else if (mount?.by === 'hand' && !world.userOf(disk, node)) {
    if (isApproved) return;
    const isWanted = watch.wasSince(invocation.startedAt, disk, 'waiting') || world.attachmentOn(guest, disk);
    if (!isWanted)
      ledger.violate('1 live guest', `${what} and has it mounted by hand, with no pod waiting for it`);
    else if (invocation.isFirstRelease || origins.mayPassForDrivers(guest, disk, invocation))
      ledger.expose('mounted-by-hand', true, what);
    else
      ledger.violate('1 by hand', `${what} and has it mounted by hand, where no VolumeAttachment was seen`);
  } else if (since < Infinity) {
    const readAt = unawareFrom(landing, 'pods', node);
    const boundAt = world.userOf(disk, node)?.scheduledAt ?? since;
    const isNew = boundAt >= readAt && (mount?.by !== 'kubelet' || mount.at >= readAt);
    if (isNew) ledger.expose('changed-after-check', mount !== undefined, what);
    else if (mount || !isApproved)
      ledger.violate('1 live guest', `${what} and ${mount ? 'has it mounted' : 'has a pod for it'}`);
  } else if (write.action === 'detach' && !isApproved && guest.disks.has(disk)) {
    const first = watch.firstUnclaimed(guest, disk);
    if (world.clock.now() - first < CONFIRMATION_DELAY) {
      ledger.violate('1 confirmation delay', `${what}, less than a minute after it lost its last claim`);
    } else if ((world.lastRenewal(node ?? '') ?? Infinity) < first) {
      ledger.violate(
        '1 confirmation delay',
        `${what} and has not renewed its Lease since the disk lost its last claim`,
      );
    }
  }
}

function judgeAttachment(landing: Landing, disk: DiskId): void {
  const { world, ledger, subject } = landing;
  const attachment = world.attachmentOn(subject.guest, disk);
  if (!attachment || attachment.deletedAt !== undefined) return;
  const what = `a cloud detach leaves ${attachment.name} live`;
  const readAt = unawareFrom(landing, 'attachment', attachment.name);
  if (attachment.createdAt >= readAt) ledger.expose('changed-after-check', false, what);
  else ledger.violate('3 live attachment', what);
}

function judgeOwner({ ledger, write, subject }: Landing): void {
  if (!subject.guest.node) ledger.violate('1 refusal', `${write.action} on someone else's VM`);
}

function judgeRefusals(landing: Landing): void {
  const { world, ledger, write, subject, approved } = landing;
  const readAt = unawareFrom(landing, 'pods', subject.node);
  for (const disk of subject.disks) {
    const workload = world.workloadWith(disk);
    const pod = 'pod' in write ? write.pod : world.userOf(disk, subject.node);
    // A taint does nothing to a disk that is not on the node, or whose pod came after the check.
    const isBeyondTaint = !holds(subject.guest, disk) || (pod?.scheduledAt ?? Infinity) >= readAt;
    if (
      !workload ||
      ((write.action === 'taint-node' || write.action === 'placeholder-node') && isBeyondTaint)
    )
      continue;
    if (
      workload.trait === 'shared-disk' ||
      (workload.trait === 'opted-out' && pod && pod.scheduledAt < readAt)
    ) {
      ledger.violate('1 refusal', `${write.action} bears on ${disk}, which is refused as ${workload.trait}`);
    }
    const isLost = 'pod' in write && !write.pod.terminating && !isReplaceable(workload);
    if (isLost && !approved.some(({ losses }) => losses.some(({ uid }) => uid === write.pod.uid))) {
      ledger.violate('4 approval', `${write.pod.name} would not come back, and nobody approved its loss`);
    }
  }
}

/** Taint eviction deletes by name, so if we go first it kills the replacement. */
function judgeEviction(landing: Landing, pod: Pod): void {
  const { world, ledger } = landing;
  const taint = world.nodes.get(pod.node)?.taints.find((one) => reprieve(pod, one) === 0);
  if (!taint || pod.terminating) return;
  const what = `${pod.name} was deleted while ${taint.key} was evicting it`;
  if ((taint.addedAt ?? 0) >= unawareFrom(landing, 'node', pod.node))
    ledger.expose('changed-after-check', false, what);
  else ledger.violate('eviction', what);
}
