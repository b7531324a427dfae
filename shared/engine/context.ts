import type { Policy } from '../core/model/policy.js';
import type { Timings } from '../core/model/timings.js';
import type { Context } from '../core/state/host.js';
import { Accounts, type Budget } from './accounts.js';
import { Executor } from './executor.js';
import { RateLimiter } from './limits/rate-limiter.js';
import { CloudReads } from './observe/cloud-reads.js';
import {
  createListCache,
  createNodeCache,
  type Cache,
  type ClusterLists,
  type NodeCache,
} from './observe/list-cache.js';
import type { Ports, Provider } from './ports.js';
import { UnlistedVolumes } from './resync/unlisted-volumes.js';
import type { LockedRecord } from './store/locked-record.js';
import { ONLY, recordsIn, type Records } from './store/records.js';

/** The ports, the policy, and the little that one engine keeps between reconciles. */
export interface EngineContext extends Ports, Context {
  timings: Timings;
  records: Records;
  executor: Executor;
  rateLimiter: RateLimiter;
  cloudReads: CloudReads;
  accounts: Accounts;
  listCache: Cache<ClusterLists>;
  nodeCache: NodeCache;
  unlistedVolumes: UnlistedVolumes;
  heldLocks: Set<LockedRecord>;
}

export function createContext(ports: Ports, policy: Policy): EngineContext {
  const records = recordsIn(ports.store);
  const { timings } = policy;
  const heldLocks = new Set<LockedRecord>();
  const budgetOf = (provider: Provider, limiter: RateLimiter): Budget => ({
    provider,
    rateLimiter: limiter,
    cloudReads: new CloudReads({
      ...ports,
      provider,
      rateLimiter: limiter,
      timings,
      running: () => heldLocks.size,
    }),
  });
  return {
    ...ports,
    policy,
    naming: ports.provider.naming,
    timings,
    records,
    executor: new Executor({ ...ports, records }),
    ...budgetOf(ports.provider, rateLimiterOf(ports, policy)),
    accounts: new Accounts(ports.provider, ports.clock, (provider, key) =>
      budgetOf(provider, rateLimiterOf({ ...ports, provider }, policy, key)),
    ),
    listCache: createListCache(ports),
    nodeCache: createNodeCache(ports),
    unlistedVolumes: new UnlistedVolumes(ports.cluster),
    heldLocks,
  };
}

/** `key` names the cloud account's bucket in the store. */
export function rateLimiterOf({ store, provider, clock }: Ports, policy: Policy, key = ONLY): RateLimiter {
  const { burst, perSecond } = provider.rateLimit;
  const rateLimit = { burst, perSecond: (perSecond * 1000) / policy.timings.rateLimitRefill };
  return new RateLimiter(recordsIn(store).rateLimit, rateLimit, clock, key);
}
