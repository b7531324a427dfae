import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../engine/harness.js';
import { deletePod, objections, readVm, taint, worldWithoutEngine, writeOptions } from './impostor.js';

describe('a read that was not made is no excuse for', () => {
  it('"recovered" while the disk is still on the VM', async () => {
    const simulation = worldWithoutEngine();
    simulation.do({ kind: 'reschedule', workload: 0, mishap: 'forgotten' });
    simulation.do({ kind: 'scale-down', workload: 0 });
    await simulation.run(MINUTE);
    const entry = { kind: 'recovered', vm: 'pool/vm-0', text: 'Disk disk-0-0 is free.' };
    await simulation.impersonate(async ({ log }) => log.info('Incident', entry));
    expect(objections(simulation, '8 recovered')).toEqual([expect.stringContaining('still on pool/vm-0')]);
  });

  it('a taint on the node of an opted-out pod', async () => {
    const simulation = worldWithoutEngine({ workloads: [{ on: 0, trait: 'opted-out' }] });
    simulation.do({ kind: 'crash', vm: 0 });
    await simulation.impersonate(taint);
    expect(objections(simulation, '1 refusal')).toEqual([expect.stringContaining('opted-out')]);
  });

  it('the deletion of a pod that a taint is evicting', async () => {
    const simulation = worldWithoutEngine();
    simulation.do({ kind: 'crash', vm: 0 });
    const { nodes } = simulation.world;
    await simulation.impersonate(async (ports) => {
      const [pod] = await ports.cluster.listPods({ node: 'node-0' });
      nodes.update(nodes.get('node-0')!, { taints: [{ key: 'drain', effect: 'NoExecute' }] });
      await ports.cluster.deletePod(pod!, writeOptions(ports));
    });
    expect(objections(simulation, 'eviction')).toHaveLength(1);
  });

  it('a deletion on a stale "off", with a Lease from before the restart', async () => {
    const simulation = worldWithoutEngine();
    simulation.do({ kind: 'crash', vm: 0 });
    await simulation.impersonate(async (ports) => {
      await ports.clock.sleep(5 * SECOND);
      await ports.cluster.getLease('node-0');
      simulation.do({ kind: 'start', vm: 0 });
      await ports.clock.sleep(MINUTE / 2);
      simulation.do({ kind: 'stale-reads', lag: 33 * SECOND, span: 10 * SECOND });
      await readVm(ports);
      await deletePod(ports);
    });
    expect(objections(simulation, '1 Lease check')).toHaveLength(1);
  });
});
