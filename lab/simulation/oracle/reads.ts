// Which reads a write may rest on. One that is missing, too old, or made after the write was sent excuses nothing.
import type { Millis } from '../../../shared/core/model/resources.js';
import type { Invocation } from '../ports/invocation.js';
import type { ReadKind, ReadLog } from '../ports/read-log.js';
import type { Write } from '../ports/write.js';

export const FRESHNESS: Millis = 10_000;

interface Sent {
  invocation: Invocation;
  write: Write;
}

/** The reads that were fresh when the write was sent. */
export function checkOf({ invocation, write }: Sent): ReadLog {
  const sent = invocation.sent.get(write);
  if (!sent) throw new Error(`${write.action} is judged before it is sent`);
  return sent.reads.since(sent.at - FRESHNESS);
}

/** From when the write's sender could not have known of a change. */
export function unawareFrom(sent: Sent, kind: ReadKind, name?: string): Millis {
  return checkOf(sent).has(kind, name) ? sent.invocation.reads.last(kind, name) : Infinity;
}
