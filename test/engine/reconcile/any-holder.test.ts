import { describe, expect, it } from 'vitest';
import type { Simulation } from '../../../lab/simulation/simulation.js';
import { MINUTE, SECOND, start, withPorts } from '../harness.js';

const ignoringHolder = withPorts(({ provider }) => ({
  provider: { ...provider, naming: { ...provider.naming, detachIgnoresHolder: true } },
}));

const forget = (simulation: Simulation) =>
  simulation.do({ kind: 'reschedule', workload: 0, mishap: 'forgotten' });

describe('where a detach has no precondition on the holder', () => {
  it('a fail-over that the CSI driver carries out needs no approval', async () => {
    const { crash, notifications, actions } = await start({}, ignoringHolder);
    await crash(0, 3 * MINUTE);
    expect(notifications()).toEqual(['acting', 'recovered']);
    expect(actions()).not.toContain('detach');
  });

  it.each<[string, (simulation: Simulation) => Promise<void>]>([
    ['a running VM', async (simulation) => forget(simulation)],
    [
      'a stopped VM that Kubernetes has no record of',
      async (simulation) => {
        forget(simulation);
        await simulation.run(MINUTE / 3);
        simulation.do({ kind: 'crash', vm: 0 });
      },
    ],
    [
      'a stopped VM while the CSI driver is down',
      async (simulation) => {
        simulation.do({ kind: 'driver', up: false });
        simulation.do({ kind: 'crash', vm: 0 });
      },
    ],
  ])('a disk comes off %s only once a person has accepted that risk', async (_, arrange) => {
    const { simulation, actions, notifications } = await start({}, ignoringHolder);
    await arrange(simulation);
    await simulation.run(6 * MINUTE);
    expect(actions()).not.toContain('detach');
    expect(notifications()).toContain('needs-approval');

    const plan = await simulation.ask((engine) => engine.propose({ target: 'disk-0-0', escalate: false }));
    expect(plan.findings).toMatchObject([
      { verdict: 'approve', risk: expect.stringContaining('taken from its new holder') },
    ]);
    await simulation.ask((engine) => engine.confirm(plan.id, 'ada'));
    await simulation.run(3 * MINUTE);
    expect(actions().filter((action) => action === 'detach')).toHaveLength(1);
    expect(simulation.runLog.violations).toEqual([]);
  });

  it('an approved detach waits out a stale read of a disk that has just moved', async () => {
    const { simulation } = await start({}, ignoringHolder);
    const { runLog, world } = simulation;
    forget(simulation);
    await simulation.run(MINUTE / 3);
    simulation.do({ kind: 'crash', vm: 0 });
    await simulation.run(6 * MINUTE);
    const beforeMove = runLog.elapsed;
    simulation.do({ kind: 'detach-by-hand', workload: 0 });
    await simulation.run(10 * MINUTE, () => world.attachments.all.some(({ attached }) => attached));
    const span = 85 * SECOND;
    simulation.do({ kind: 'stale-reads', lag: runLog.elapsed - beforeMove + span, span });

    const plan = await simulation.ask((engine) => engine.propose({ target: 'disk-0-0', escalate: false }));
    expect(plan.findings).toMatchObject([{ cause: 'vm-off', vms: ['pool/vm-0'] }]);
    await simulation.ask((engine) => engine.confirm(plan.id, 'ada'));
    await simulation.run(3 * MINUTE);
    // The simulated cloud would turn it down, so it is the call that counts.
    expect(runLog.calls.get('cloud.detach')).toBeUndefined();
  });
});
