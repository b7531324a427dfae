import type { Diagnosis } from '../diagnosis/diagnose.js';
import { isManaged } from '../diagnosis/stuck.js';
import { isCloudDisk, type Attachment, type Millis } from '../model/resources.js';
import type { Timings } from '../model/timings.js';
import { isWanted, type DiskOnHost, type Host } from '../state/host.js';
import { lastRenewalOf, silentFrom, TIMESTAMP_SLACK } from '../state/lease.js';
import { cordonOf, detachingTaintAge } from '../state/taint.js';
import type { VmStatus } from '../state/vm-status.js';

// Each guard gives the time still to wait. Zero means go on.

/** An event can be dated later than the stop, even after a restart, so the cloud's own time comes first. */
function offTimeOf({ vm }: Host, { offAt = 0 }: VmStatus): Millis {
  return vm?.offSince ?? offAt;
}

/** A VM with a Node of its own is not the one that has taken over another's. */
function isStoppedHolder({ node, power }: Host): boolean {
  return node !== undefined && power === 'off';
}

/** Another VM's kubelet can have taken over the Node, and then the Lease says nothing about the VM that stopped. */
function mayBeOnAnotherVm(at: DiskOnHost): boolean {
  const { disk } = at;
  return (
    isManaged(disk) &&
    isWanted(at) &&
    !at.held &&
    (!isCloudDisk(disk.id) || disk.hosts.some(({ held, host }) => held && !isStoppedHolder(host)))
  );
}

/** The cloud's word that a VM is off can be stale, so its kubelet must have fallen silent too. */
export function leaseCheckLeft(host: Host, status: VmStatus, now: Millis, timings: Timings): Millis {
  const { lease, node } = host;
  if (!lease) return node?.ready ? timings.lastPoll : 0;
  const unchangedFor = status.lease?.renewedAt === lease.renewedAt ? now - status.lease.seenAt : 0;
  const untilWatched = Math.max(0, timings.leaseUnchanged - unchangedFor);
  // If the timestamps have been seen to lag, or it has renewed against the cloud's word, only watching counts.
  if (status.slowClock || status.lease?.advanced) return untilWatched;
  const renewedAt = lastRenewalOf(lease);
  if (renewedAt < offTimeOf(host, status) && !host.disks.some(mayBeOnAnotherVm)) return 0;
  return Math.min(Math.max(0, silentFrom(lease, timings) - now), untilWatched);
}

/**
 * A VM that has just started, and whose kubelet was then cut off, can look off to the cloud and to the Lease alike.
 * An "off" that is read longer after the last renewal than the cloud can lag is not that one.
 */
export function stalenessLeft(host: Host, status: VmStatus, now: Millis, timings: Timings): Millis {
  const { lease, node } = host;
  if (!lease) return 0;
  const { powerStaleness, confirmationDelay } = timings;
  const renewedAt = lastRenewalOf(lease);
  const longAgo = now - powerStaleness - confirmationDelay;
  // The kubelet dates its readiness by its own clock, which lags by as much as the Lease shows.
  const readySince = node?.ready ? node.readySince + (renewedAt - lease.renewedAt) : Infinity;
  // A Node turns NotReady within a minute of a stop, so one that has stayed Ready has not just ended a long one.
  const hasStayedReady = readySince < longAgo;
  const shown = offTimeOf(host, status);
  // Nor has it been off since long ago, so such a time is not that of this stop.
  const offTime = hasStayedReady && shown < longAgo ? Math.max(shown, status.offAt ?? 0) : shown;
  if (renewedAt <= offTime + TIMESTAMP_SLACK) return 0;
  // A recent time on an old Node's Lease shows that the server keeps it up, so it can overrule a fast clock.
  const { storedAt = 0 } = lease;
  if (hasStayedReady && (offTime < longAgo || (longAgo < storedAt && storedAt <= offTime))) return 0;
  return Math.max(0, Math.min(renewedAt, status.lease?.seenAt ?? now) + powerStaleness - now);
}

/** An "off" that is dated before a start which unstick has seen itself is stale, for as long as a cloud can lag. */
export function restartLeft(host: Host, status: VmStatus, now: Millis, timings: Timings): Millis {
  const { startedAt = -Infinity } = status;
  const isSinceStart = offTimeOf(host, status) > startedAt;
  return isSinceStart || host.power !== 'off' ? 0 : Math.max(0, startedAt + timings.powerStaleness - now);
}

/**
 * The cloud can deny an attach that has just ended, while the kubelet mounts the disk. `freshness` is a
 * margin for the API server's time, which has whole seconds and another clock.
 */
export function recentAttachLeft(attachments: readonly Attachment[], now: Millis, timings: Timings): Millis {
  const changes = attachments.map(({ createdAt, changedAt = createdAt }) => changedAt);
  return Math.max(0, Math.max(...changes) + timings.powerStaleness + timings.freshness - now);
}

/**
 * A disk comes off a running guest only if the same finding stood a minute ago and the kubelet has
 * been reporting since: a silent kubelet's `volumesInUse` says nothing about what is mounted.
 */
export function confirmationDelayLeft(
  diagnosis: Diagnosis,
  host: Host,
  status: VmStatus,
  timings: Timings,
): Millis {
  const { now } = diagnosis.state.evidence;
  const first = status.firstSeen.find(
    ({ disk, cause }) => disk === diagnosis.disk.id && cause === diagnosis.cause,
  );
  const untilSecond = first ? first.at + timings.confirmationDelay - now : timings.confirmationDelay;
  if (untilSecond > 0) return untilSecond;
  const { lease } = host;
  if (!lease || lease.renewedAt === first?.leaseAt) return timings.lastPoll;
  // A node's clock can be wrong. A timestamp that looks old or lies ahead is settled by two reads close together.
  const age = now - lastRenewalOf(lease);
  const looksFresh = age <= timings.leaseStale && -age <= timings.firstPoll;
  const seenRenewed = now - (status.leaseSample?.renewedAfter ?? -Infinity) <= timings.leaseStale;
  return looksFresh || seenRenewed ? 0 : timings.leaseUnchanged;
}

/**
 * A pod that is bound to a running guest between the check and the detach would mount the disk. So the check must
 * come after our taint, and after any binding that the scheduler had begun. Gives nothing if a new taint is needed.
 */
export function taintDelayLeft({ node }: Host, now: Millis, timings: Timings): Millis | undefined {
  const age = detachingTaintAge(node, now);
  // It must outlast the write, which can be sent and be under way for as long as the lock is held.
  if (age === undefined || age + timings.lock >= timings.detachingTaint) return undefined;
  return Math.max(0, timings.firstPoll - age);
}

/** The same where our taint was refused, and a person has cordoned the node in its place. Gives nothing until then. */
export function cordonDelayLeft({ node }: Host, now: Millis, timings: Timings): Millis | undefined {
  const cordon = cordonOf(node);
  return cordon && Math.max(0, (cordon.addedAt ?? 0) + timings.firstPoll - now);
}

/** The last moment at which a write may be sent on the strength of a check that began at `checkedAt`. */
export function freshUntil(checkedAt: Millis, timings: Timings): Millis {
  return checkedAt + timings.freshness;
}
