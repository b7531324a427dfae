import type { Millis } from './resources.js';

const SECOND = 1000;
const MINUTE = 60 * SECOND;

/** Every wait and limit in time. Not settings: the safety argument rests on them. */
export const DEFAULT_TIMINGS = {
  /** How long a pod may wait, a detach be pending or a running node be NotReady before it counts as stuck. */
  gracePeriod: 2 * MINUTE,
  /** The same for a detach that the cloud is carrying out. */
  detachGracePeriod: 10 * MINUTE,
  /** A VM's operation counts as hung once its Node has been NotReady this long. Shorter than `stalled`, whose alert offers the cure. */
  hungOperation: 5 * MINUTE,
  /** A wait or remediation that has lasted this long alerts. */
  stalled: 10 * MINUTE,
  /** A pod that has waited this long is worth a cloud call. */
  suspiciousWait: 30 * SECOND,
  /** Two missed renewals. */
  leaseStale: 20 * SECOND,
  /** One renewal period and a margin. */
  leaseUnchanged: 12 * SECOND,
  /** Between the two observations that a release needs, and between two tries of a cloud write. */
  confirmationDelay: 60 * SECOND,
  /** How long a cloud may still call a VM off after it has started, or deny an attach that has ended. */
  powerStaleness: 90 * SECOND,
  /** How long a cloud may deny that a live VM exists. */
  cloudConsistency: 5 * MINUTE,
  firstPoll: 4 * SECOND,
  lastPoll: 20 * SECOND,
  /** The Leases are read this often between two resyncs. */
  leaseCheck: 6 * SECOND,
  resync: MINUTE,
  inventoryCheck: 15 * MINUTE,
  /** The span in which the rate limiter regains one second's tokens. */
  rateLimitRefill: SECOND,
  /** The oldest that a check may be when the write that rests on it is sent. */
  freshness: 10 * SECOND,
  /** Longer than `freshness` plus a write's deadline, so a reconcile that lost its lock cannot still write. */
  lock: 25 * SECOND,
  /** Until our plain taint is this old, only its own VM's reconcile removes it, since a release may rely on it. */
  detachingTaint: 90 * SECOND,
  planLifetime: 5 * MINUTE,
  /** How long a confirmed plan may go on writing. */
  approvalLifetime: 30 * MINUTE,
};

export type Timings = { readonly [Name in keyof typeof DEFAULT_TIMINGS]: Millis };
