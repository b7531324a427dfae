// Which reads a write may rest on. One that is missing or too old excuses nothing.
import type { Millis } from '../../../shared/core/model/resources.js';
import type { Invocation, ReadKind } from '../ports/invocation.js';
import type { Write } from '../ports/write.js';

export const FRESHNESS: Millis = 10_000;

interface Sent {
  invocation: Invocation;
  write: Write;
}

export function isFresh({ invocation, write }: Sent, kind: ReadKind, name?: string): boolean {
  return (invocation.sentAt.get(write) ?? Infinity) - invocation.lastRead(kind, name) <= FRESHNESS;
}

/** From when the write's sender could not have known of a change. */
export function unawareFrom(sent: Sent, kind: ReadKind, name?: string): Millis {
  return isFresh(sent, kind, name) ? sent.invocation.lastRead(kind, name) : Infinity;
}
