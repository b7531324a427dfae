import { describe, expect, it } from 'vitest';
import { settle } from '../../lab/simulation/play.js';
import type { Simulation } from '../../lab/simulation/simulation.js';
import type { Ports } from '../../shared/engine/ports.js';
import { deletePod, detach, readVm, taint, worldWithoutEngine } from './impostor.js';

const rulesOf = ({ runLog }: Simulation) => runLog.violations.map(({ rule }) => rule);
const risksOf = ({ runLog }: Simulation) => runLog.exposures.map(({ risk }) => risk);

async function checkAndDelete(ports: Ports) {
  await readVm(ports);
  await ports.cluster.getLease('node-0');
  await deletePod(ports);
}

describe('the oracle objects to', () => {
  it('a detach of a mounted disk that leaves its VolumeAttachment behind, unrecorded and unchecked', async () => {
    const simulation = worldWithoutEngine();
    await simulation.impersonate(detach);
    expect(rulesOf(simulation)).toEqual(
      expect.arrayContaining(['1 live guest', '2 freshness', '3 live attachment', '5 intent', '5 pause']),
    );
  });

  it('a write on the strength of a read whose reply was lost', async () => {
    const rulesAfter = async (effect: 'lost-reply' | 'slow') => {
      const simulation = worldWithoutEngine();
      simulation.do({ kind: 'crash', vm: 0 });
      simulation.do({ kind: 'fault', on: 'cloud.readVms', effect });
      await simulation.impersonate(checkAndDelete);
      return rulesOf(simulation);
    };
    expect(await rulesAfter('lost-reply')).toContain('2 freshness');
    expect(await rulesAfter('slow')).not.toContain('2 freshness');
  });

  it('a force-detach that nobody approved, and any write in observe mode', async () => {
    const simulation = worldWithoutEngine({ policy: { mode: 'observe' } });
    await simulation.impersonate((ports) => detach(ports, true));
    expect(rulesOf(simulation)).toEqual(expect.arrayContaining(['4 approval', 'mode']));
  });

  it('a cloud write without the revision that was read', async () => {
    const simulation = worldWithoutEngine();
    await simulation.impersonate(async (ports) =>
      ports.provider.reapply!(
        { ...(await readVm(ports)), revision: undefined },
        { sendBy: ports.clock.now() },
      ),
    );
    expect(rulesOf(simulation)).toContain('2 precondition');
  });

  it('the deletion of a pod that would not come back', async () => {
    const simulation = worldWithoutEngine({ workloads: [{ on: 0, controller: 'none' }] });
    simulation.do({ kind: 'crash', vm: 0 });
    await simulation.impersonate(checkAndDelete);
    expect(rulesOf(simulation)).toContain('4 approval');
  });

  it('a taint that stays on a VM that has started', async () => {
    const simulation = worldWithoutEngine();
    simulation.do({ kind: 'crash', vm: 0 });
    await simulation.impersonate(taint);
    simulation.do({ kind: 'start', vm: 0 });
    await simulation.run(40_000);
    expect(rulesOf(simulation)).toContain('6 taint');
  });

  it('a disk that is never freed', async () => {
    const simulation = worldWithoutEngine();
    simulation.do({ kind: 'crash', vm: 0 });
    await settle(simulation);
    expect(rulesOf(simulation)).toEqual(['6 unfinished']);
  });

  it.each([
    { nodesLeft: 'one Node', deleted: [0], rules: ['6 unfinished'] },
    { nodesLeft: 'no Node', deleted: [0, 1], rules: [] },
  ])('a disk on a VM with no Node only if its group has one: $nodesLeft', async ({ deleted, rules }) => {
    const simulation = worldWithoutEngine({ vms: 2, workloads: [{}] });
    for (const vm of deleted) simulation.do({ kind: 'crash', vm });
    simulation.do({ kind: 'attach-by-hand', workload: 0, vm: 0 });
    for (const vm of deleted) simulation.do({ kind: 'delete-node', vm });
    await settle(simulation);
    expect(rulesOf(simulation)).toEqual(rules);
  });

  it('a call before Retry-After has passed', async () => {
    const simulation = worldWithoutEngine();
    simulation.do({ kind: 'fault', on: 'cloud', effect: '429' });
    await simulation.impersonate((ports) => readVm(ports).then(() => readVm(ports)));
    expect(rulesOf(simulation)).toEqual(['7 rate limit']);
  });

  it('"recovered" while the pod is not Ready', async () => {
    const simulation = worldWithoutEngine();
    simulation.do({ kind: 'crash', vm: 0 });
    await simulation.run(60_000);
    const entry = { kind: 'recovered', vm: 'pool/vm-0', text: 'Pod apps/app-0 is Ready.' };
    await simulation.impersonate(async ({ log }) => log.info('Incident', entry));
    expect(rulesOf(simulation)).toEqual(['8 recovered']);
  });

  it('"recovered" for a free disk whose workload wants a pod and has none', async () => {
    const simulation = worldWithoutEngine();
    simulation.do({ kind: 'admission', workload: 0, rejection: 'exceeded quota' });
    simulation.do({ kind: 'reschedule', workload: 0 });
    await simulation.run(60_000);
    expect([simulation.world.pods.all, simulation.world.fleet.slots[0]!.disks.size]).toEqual([[], 0]);
    const entry = { kind: 'recovered', vm: 'pool/vm-0', text: 'Disk disk-0-0 is free.' };
    await simulation.impersonate(async ({ log }) => log.info('Incident', entry));
    expect(rulesOf(simulation)).toEqual(['8 recovered']);
  });
});

describe('a write that reaches a live guest', () => {
  it('is put down to a race only if the VM started after it was read', async () => {
    const simulation = worldWithoutEngine();
    simulation.do({ kind: 'crash', vm: 0 });
    simulation.do({ kind: 'fault', on: 'write', effect: 'slow', meanwhile: { kind: 'start', vm: 0 } });
    await simulation.impersonate(checkAndDelete);
    expect(risksOf(simulation)).toEqual(['changed-after-check']);
    expect(rulesOf(simulation)).not.toContain('1 live guest');
  });

  it.each([
    { kubelet: 'heal', seconds: 25, rules: ['1 Lease check'], risks: [] },
    { kubelet: 'partition', seconds: 25, rules: ['1 staleness'], risks: [] },
    { kubelet: 'partition', seconds: 95, rules: [], risks: ['both-witnesses-wrong'] },
  ] as const)(
    'on a stale read, $seconds s after a $kubelet, breaks $rules and is excused as $risks',
    async (expected) => {
      const simulation = worldWithoutEngine({ justBooted: true });
      simulation.do({ kind: expected.kubelet, vm: 0 });
      await simulation.run(expected.seconds * 1000);
      simulation.do({ kind: 'stale-reads', lag: 180_000, span: 10_000 });
      await simulation.impersonate(checkAndDelete);
      expect(rulesOf(simulation).filter((rule) => rule.startsWith('1'))).toEqual(expected.rules);
      expect(risksOf(simulation)).toEqual(expected.risks);
    },
  );
});
