import { expect, it } from 'vitest';
import { MemoryStore } from '../../../lab/simulation/memory-store.js';
import { VirtualClock } from '../../../lab/simulation/virtual-clock.js';
import { ServiceError } from '../../../shared/core/model/errors.js';
import type { Vm } from '../../../shared/core/model/resources.js';
import { DEFAULT_TIMINGS as timings } from '../../../shared/core/model/timings.js';
import { RateLimiter } from '../../../shared/engine/limits/rate-limiter.js';
import { Deferred, Reservation } from '../../../shared/engine/limits/reservation.js';
import { CloudReads } from '../../../shared/engine/observe/cloud-reads.js';
import type { Provider, Reading } from '../../../shared/engine/ports.js';
import { recordsIn } from '../../../shared/engine/store/records.js';
import { notFoundVm } from '../../../shared/providers/aws/decode.js';
import { awsNaming } from '../../../shared/providers/aws/naming.js';
import { allFailed, allFound } from '../../../shared/providers/readings.js';

const RATE_LIMIT = { burst: 10, perSecond: 2 };
const LATENCY = 100;

interface Options {
  running?: number;
  bulkCost?: number;
  bulkLatency?: number;
  answer?: (ids: string[]) => Reading<Vm>;
}

function setUp(options: Options = {}) {
  const { running = 20, bulkCost = 1, bulkLatency = LATENCY } = options;
  const { answer = (ids: string[]) => allFound(ids.map(notFoundVm)) } = options;
  const clock = new VirtualClock();
  const began = clock.now();
  const calls: { kind: string; ids: string[]; at: number }[] = [];
  const note = (kind: string, ids: string[]) => calls.push({ kind, ids, at: clock.now() - began });
  const provider: Provider = {
    naming: awsNaming,
    rateLimit: RATE_LIMIT,
    cost: (_, count) => count,
    async readVms(wanted) {
      const ids = wanted.map(({ id }) => id);
      note('by id', ids);
      await clock.sleep(LATENCY);
      return allFound(ids.map(notFoundVm));
    },
    bulk: {
      disks: () => [],
      vms(wanted) {
        const ids = wanted.map(({ id }) => id);
        const read = async () => {
          note('bulk', ids);
          await clock.sleep(bulkLatency);
          return answer(ids);
        };
        return ids.length > 0 ? [{ ids, cost: bulkCost, read }] : [];
      },
    },
  };
  const table = recordsIn(new MemoryStore()).rateLimit;
  const rateLimiter = new RateLimiter(table, RATE_LIMIT, clock);
  const reads = new CloudReads({ provider, clock, rateLimiter, timings, running: () => running });
  const read = async (id: string, after = 0, reserved = 0) => {
    await clock.sleep(after);
    return reads.vms(new Reservation(rateLimiter, clock, reserved), [{ id }]);
  };
  const summary = () => calls.map(({ kind, ids }) => `${kind} ${ids.join()}`);
  return { clock, calls, summary, read, reads, rateLimiter };
}

const idsOf = ({ found }: Reading<Vm>) => found.map(({ id }) => id);

it('reads at once and by id for a reconcile that runs alone', async () => {
  const { clock, calls, read } = setUp({ running: 1 });
  await clock.finish(read('a'));
  expect(calls).toEqual([{ kind: 'by id', ids: ['a'], at: 0 }]);
});

it('serves more reconciles than the bucket holds with one call, and gives each only its own', async () => {
  const { clock, calls, read } = setUp();
  const ids = Array.from({ length: 30 }, (_, number) => `vm-${number}`);
  const readings = await clock.finish(Promise.all(ids.map((id, number) => read(id, number))));
  expect(readings.map(idsOf)).toEqual(ids.map((id) => [id]));
  expect(calls).toMatchObject([{ kind: 'bulk', ids }]);
});

it('batches the reads of reconciles that the rate limit has deferred', async () => {
  const { clock, summary, read } = setUp({ running: 2 });
  await clock.finish(Promise.all([read('a', 0, 1), read('b', 0, 1)]));
  expect(summary()).toEqual(['bulk a,b']);
});

it('never answers from a call that was sent before the reconcile asked', async () => {
  const { clock, calls, read } = setUp({ bulkLatency: 1000 });
  await clock.finish(Promise.all([read('a'), read('a', 500)]));
  expect(calls.map(({ at }) => at)).toEqual([400, 900]);
});

it('takes in those that come while it waits for its tokens', async () => {
  const { clock, calls, read, rateLimiter } = setUp({ bulkCost: 3 });
  await rateLimiter.draw({ reserve: 10, spend: 10 });
  await clock.finish(Promise.all([read('a'), read('b', 1000)]));
  expect(calls).toEqual([{ kind: 'bulk', ids: ['a', 'b'], at: 1500 }]);
});

it('keeps bulk reads and reads by id together within the rate limit', async () => {
  const { clock, calls, read } = setUp({ bulkCost: 4 });
  const outcomes = await clock.finish(
    Promise.allSettled(Array.from({ length: 200 }, (_, number) => read(`vm-${number}`, number * 300))),
  );
  const excess = calls.flatMap((first, from) => {
    let total = 0;
    return calls
      .slice(from)
      .map(({ kind, at }) => (total += kind === 'bulk' ? 4 : 1) - ((at - first.at) / 1000) * 2);
  });
  expect(Math.max(...excess)).toBeLessThanOrEqual(RATE_LIMIT.burst);
  expect(outcomes.filter(({ status }) => status === 'rejected')).toEqual([]);
});

it('defers a reconcile with a reservation of its own if there is no room for the batch', async () => {
  const { clock, calls, read, rateLimiter } = setUp({ bulkCost: 8 });
  await rateLimiter.draw({ reserve: 10, spend: 10 });
  await rateLimiter.draw({ reserve: 50, spend: 0 });
  const error = await clock.finish(read('a').catch((thrown: unknown) => thrown));
  expect(error).toBeInstanceOf(Deferred);
  expect(error).toMatchObject({ reserved: 1 });
  expect(calls).toEqual([]);
});

it.each<[string, Options, string[]]>([
  ['leaves it out', { answer: () => allFound([notFoundVm('a')]) }, ['by id b']],
  ['fails', { answer: (ids) => allFailed(new ServiceError('unavailable', ''), ids) }, ['by id a', 'by id b']],
  ['hangs', { bulkLatency: 8000 }, ['by id a', 'by id b']],
])('reads a VM by id if the bulk read %s', async (_, options, byId) => {
  const { clock, calls, summary, read } = setUp(options);
  const readings = await clock.finish(Promise.all([read('a'), read('b')]));
  expect(readings).toMatchObject(['a', 'b'].map((id) => ({ found: [{ id }], failed: [] })));
  expect(summary()).toEqual(['bulk a,b', ...byId]);
  expect(calls.at(-1)?.at).toBeLessThan(timings.freshness / 4);
});

it('keeps to the Retry-After of a bulk read, and does not hold it against other VMs', async () => {
  const error = new ServiceError('throttled', 'Too many', { retryAfter: 30_000 });
  const { clock, summary, read } = setUp({
    answer: (ids) => (ids.includes('a') ? allFailed(error, ids) : allFound(ids.map(notFoundVm))),
  });
  expect(await clock.finish(read('a'))).toEqual({ found: [], failed: [{ id: 'a', error }] });

  const [again, other] = await clock.finish(Promise.allSettled([read('a'), read('b')]));
  expect(again).toMatchObject({ reason: { name: 'Deferred' } });
  expect(other).toMatchObject({ value: { found: [{ id: 'b' }] } });
  expect(summary()).toEqual(['bulk a', 'bulk b']);
});

const IDLE: Vm = { ...notFoundVm('a'), power: 'off', revision: '1', instanceUid: 'first' };

it.each([
  { later: [{}], changed: false },
  { later: [{ busy: true }], changed: true },
  { later: [{ busy: true }, { busy: false }], changed: true },
  { later: [{ revision: '2' }], changed: true },
  { later: [{ instanceUid: 'second' }], changed: true },
  { later: [{ revision: undefined, instanceUid: undefined }], changed: false },
  { checked: { busy: true }, later: [{ busy: true }], changed: false },
  { earlier: [{ busy: true, revision: '0' }], later: [], changed: false },
  { earlier: [{ busy: true }], later: [{}], changed: false },
])('tells whether a VM has changed since a check: %j', async ({ earlier = [], checked, later, changed }) => {
  const answers = [...earlier, ...later];
  const { clock, read, reads } = setUp({ answer: () => allFound([{ ...IDLE, ...answers.shift() }]) });
  const check = async () => {
    for (const _ of earlier) await read('a');
    await clock.sleep(1);
    const since = clock.now();
    for (const _ of later) await read('a');
    return reads.hasChanged({ ...IDLE, ...checked }, since);
  };
  expect(await clock.finish(check())).toBe(changed);
});
