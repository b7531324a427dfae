import { describe, expect, it, vi } from 'vitest';
import { MemoryStore } from '../../lab/simulation/memory-store.js';
import { VirtualClock } from '../../lab/simulation/virtual-clock.js';
import { ServiceError } from '../../shared/core/model/errors.js';
import { ACTIONS, type Write } from '../../shared/core/remediation/actions.js';
import { ACTION_NAMES } from '../../shared/core/schemas/finding.js';
import { Executor } from '../../shared/engine/executor.js';
import type { Receipt } from '../../shared/engine/ports.js';
import { ONLY, recordsIn } from '../../shared/engine/store/records.js';

// `watch` is how a plan displays a wait, and no write has it.
const ROWS = Object.entries(ACTIONS)
  .filter(([action]) => action !== 'watch')
  .map(([action, { exempt = false }]) => ({ action, exempt }));

function writeOf(action: string, node = 'a') {
  return {
    action,
    disks: ['d'],
    node: { name: node, taints: [] },
    pod: {},
    attachment: {},
    vm: {},
  } as unknown as Write;
}

/** Every method of the cluster and the provider is `port`. */
function setUp() {
  const port = vi.fn(async (): Promise<Receipt> => ({ requestId: 'sent' }));
  const adapter: any = new Proxy({}, { get: () => port });
  const store = new MemoryStore();
  const records = recordsIn(store);
  const clock = new VirtualClock();
  const executor = new Executor({ cluster: adapter, provider: adapter, clock, records });
  const pause = () =>
    records.pause.put(ONLY, { version: 1, paused: { by: 'ada', at: '2030-01-01T00:00:00Z' } }, undefined);
  const send = (action: string, node?: string) => executor.send(writeOf(action, node), Infinity);
  return { port, store, clock, executor, pause, send };
}

describe('the action table', () => {
  it('has a row for each action, and does not compile without one', () => {
    const { detach: _, ...others } = ACTIONS;
    // @ts-expect-error `npm run typecheck` fails here if a table may lack a row.
    const incomplete: typeof ACTIONS = others;

    expect(ACTION_NAMES.filter((action) => !(action in incomplete))).toEqual(['detach']);
  });

  it('exempts only the removal of the taint', () => {
    expect(ROWS.filter(({ exempt }) => exempt)).toEqual([{ action: 'untaint-node', exempt: true }]);
  });
});

describe.each(ROWS)('$action', ({ action, exempt }) => {
  const outcome = exempt ? 'is sent' : 'is not sent';
  const sent = { requestId: 'sent' };

  it('is sent once while nothing holds it back', async () => {
    const { port, send } = setUp();

    expect(await send(action)).toMatchObject(sent);
    // A placeholder is created and then deleted.
    expect(port).toHaveBeenCalledTimes(action === 'placeholder-node' ? 2 : 1);
  });

  it(`${outcome} while unstick is paused`, async () => {
    const { port, pause, send } = setUp();
    await pause();

    const paused = { paused: { text: expect.stringContaining('Paused by ada') } };
    expect(await send(action)).toMatchObject(exempt ? sent : paused);
    expect(port).toHaveBeenCalledTimes(Number(exempt));
  });

  it(`${outcome} while the pause switch cannot be read`, async () => {
    const { port, store, send } = setUp();
    vi.spyOn(store, 'get').mockRejectedValue(new ServiceError('unavailable', 'The store is down'));

    expect(await send(action).catch(({ message }) => message)).toEqual(
      exempt ? expect.objectContaining(sent) : 'The store is down',
    );
    expect(port).toHaveBeenCalledTimes(Number(exempt));
  });

  it(`${outcome} after a shutdown`, async () => {
    const { port, executor, send } = setUp();
    await executor.close();

    expect(await send(action)).toMatchObject(exempt ? sent : { error: { kind: 'too-late' } });
    expect(port).toHaveBeenCalledTimes(Number(exempt));
  });

  it('is not sent on a stale check', async () => {
    const { port, executor, clock } = setUp();

    expect(await executor.send(writeOf(action), clock.now() - 1)).toMatchObject({
      error: { kind: 'too-late' },
    });
    expect(port).not.toHaveBeenCalled();
  });
});

describe('writes that go out together', () => {
  it('share one read of the pause switch, and the next batch reads it again', async () => {
    const { port, store, executor, pause } = setUp();
    const reads = vi.spyOn(store, 'get');
    const sendTwo = (batch = {}) =>
      Promise.all([1, 2].map(() => executor.send(writeOf('delete-pod'), Infinity, undefined, batch)));

    await sendTwo();
    expect(reads).toHaveBeenCalledTimes(1);
    await pause();

    expect(await sendTwo()).toEqual([{ paused: expect.anything() }, { paused: expect.anything() }]);
    expect(port).toHaveBeenCalledTimes(2);
  });
});

describe('closing the executor', () => {
  it('waits for a taint in flight, remembers its node, and lets no later write through', async () => {
    const { port, executor, send } = setUp();
    let land: (receipt: Receipt) => void = () => {};
    port.mockReturnValueOnce(new Promise((resolve) => (land = resolve)));
    void send('taint-node');
    await new Promise(setImmediate);

    const closed = vi.fn();
    const closing = executor.close().then(closed);
    expect(await send('detach')).toMatchObject({ error: { kind: 'too-late' } });
    await new Promise(setImmediate);
    expect(closed).not.toHaveBeenCalled();
    land({});
    await closing;
    expect(port).toHaveBeenCalledOnce();
    expect(closed).toHaveBeenCalledWith(['a']);
  });

  it('stops a taint that was still reading the pause switch', async () => {
    const { port, executor, send } = setUp();
    const sending = send('taint-node');

    expect(await executor.close()).toEqual([]);
    expect(await sending).toMatchObject({ error: { kind: 'too-late' } });
    expect(port).not.toHaveBeenCalled();
  });

  it('remembers the node of a taint whose answer was lost', async () => {
    const { port, executor, send } = setUp();
    port.mockRejectedValueOnce(new ServiceError('unavailable', 'timed out'));
    await send('taint-node', 'a');
    await send('untaint-node', 'b');

    expect(await executor.close()).toEqual(['a']);
  });
});
