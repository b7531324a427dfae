import type { Millis, NodeLease } from '../model/resources.js';
import type { Timings } from '../model/timings.js';

/** The API server cuts its times to whole seconds, and a last renewal can land just after the power goes. */
export const TIMESTAMP_SLACK: Millis = 2000;

/**
 * The latest that the last renewal can have been, by our clock. The API server's time corrects a slow node, and never
 * makes a Lease older: before 1.25, some servers kept the time of a field's first write.
 */
export function lastRenewalOf({ renewedAt, storedAt = -Infinity }: NodeLease): Millis {
  return storedAt - renewedAt > TIMESTAMP_SLACK ? storedAt + TIMESTAMP_SLACK / 2 : renewedAt;
}

/** Whether a list shows a later renewal of the node's Lease than the one at `renewedAt`. */
export function showsRenewal(
  leases: readonly NodeLease[],
  node: string | undefined,
  renewedAt: Millis,
): boolean {
  return leases.some((listed) => listed.node === node && listed.renewedAt > renewedAt);
}

/** One renewal is overdue. That is only a reason to ask the cloud or to avoid the node, so the limit can be short. */
export function isLeaseLate(lease: NodeLease, now: Millis, timings: Timings): boolean {
  return now - lastRenewalOf(lease) > timings.leaseUnchanged;
}

/** From when the Lease's age alone shows a silent kubelet. Only by the API server's clock is one missed renewal enough. */
export function silentFrom(lease: NodeLease, timings: Timings): Millis {
  const { renewedAt, storedAt = -Infinity } = lease;
  const twoMissed = lastRenewalOf(lease) + timings.leaseStale + 1;
  if (storedAt < renewedAt - TIMESTAMP_SLACK) return twoMissed;
  // The server cut that time to the second, and its clock may be off from ours by the slack.
  return Math.min(twoMissed, storedAt + TIMESTAMP_SLACK * 1.5 + timings.leaseUnchanged);
}
