import { ServiceError } from '../../../shared/core/model/errors.js';
import type { Millis } from '../../../shared/core/model/resources.js';
import type { Provider, Cluster, Store } from '../../../shared/engine/ports.js';
import type { Change } from '../world/changes.js';

export type CallName =
  | `cloud.${Exclude<keyof Provider, 'naming' | 'rateLimit' | 'cost' | 'bulk' | 'parseEvent'>}`
  | `cluster.${Exclude<keyof Cluster, 'attachmentName'>}`
  | `store.${keyof Store}`
  | 'queue.send'
  | 'notifier.notify';

export function isRead(call: CallName): boolean {
  return /\.(get|list|read|sample|inventory)/.test(call);
}

export const EFFECTS = [
  'crash-before',
  'crash-after',
  'freeze-before',
  'freeze-after',
  '403',
  '409',
  '410',
  '429',
  '500',
  'time-out',
  /** The call takes effect and reports a failure. */
  'lost-reply',
  /** The call is on its way for nearly the whole of its deadline. */
  'slow',
] as const;
export type Effect = (typeof EFFECTS)[number];

export const RETRY_AFTER: Millis = 30_000;

/** A fault that lies in wait for a call. */
export interface CallFault {
  /** `write` is any write to the cluster or the cloud. */
  on: CallName | 'any' | 'write' | 'cloud' | 'cluster' | 'store';
  effect: Effect;
  /** How many matching calls pass first. */
  skip?: number;
  /** How many calls it hits. One unless given. */
  times?: number;
  /** The length of a freeze. */
  span?: Millis;
  /** Happens to the world at the moment that the fault first strikes. */
  meanwhile?: Change;
}

export class FaultScript {
  #armed: (CallFault & { skip: number; times: number })[] = [];

  arm(fault: CallFault): void {
    this.#armed.push({ ...fault, skip: fault.skip ?? 0, times: fault.times ?? 1 });
  }

  clear(): void {
    this.#armed = [];
  }

  /** The fault that strikes this call, if any. */
  take(call: CallName, isWrite: boolean, onlyByName = false): CallFault | undefined {
    for (const fault of this.#armed) {
      const { on } = fault;
      const isInGroup = on === 'any' || (on === 'write' ? isWrite : call.startsWith(`${on}.`));
      const matches = on === call || (isInGroup && !onlyByName);
      if (!matches || fault.times === 0 || fault.skip-- > 0) continue;
      fault.times -= 1;
      const struck = { ...fault };
      fault.meanwhile = undefined;
      return struck;
    }
    return undefined;
  }
}

/** What an adapter throws when the service refuses a call in this way. */
export function refusalFor(effect: Effect, call: CallName, isWrite: boolean): ServiceError | undefined {
  const message = `${call} failed: ${effect}`;
  if (effect === '403') return new ServiceError('denied', message);
  if (effect === '429') return new ServiceError('throttled', message, { retryAfter: RETRY_AFTER });
  if (effect === '409' && isWrite) return new ServiceError('conflict', message);
  return ['409', '410', '500', 'time-out'].includes(effect)
    ? new ServiceError('unavailable', message)
    : undefined;
}
