import { describe, expect, it } from 'vitest';
import type { Simulation } from '../../lab/simulation/simulation.js';
import type { Ports } from '../../shared/engine/ports.js';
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

describe('a read that is too old is no excuse for', () => {
  const AGES = [
    { age: SECOND, breaches: 0 },
    { age: MINUTE, breaches: 1 },
  ];

  it.each(AGES)('the deletion of a pod that a taint is evicting: $age ms', async ({ age, breaches }) => {
    const simulation = worldWithoutEngine();
    simulation.do({ kind: 'crash', vm: 0 });
    const { nodes } = simulation.world;
    await simulation.impersonate(async (ports) => {
      await ports.cluster.getNode('node-0');
      await ports.clock.sleep(age);
      const [pod] = await ports.cluster.listPods({ node: 'node-0' });
      nodes.update(nodes.get('node-0')!, {
        taints: [{ key: 'drain', effect: 'NoExecute', addedAt: ports.clock.now() }],
      });
      await ports.cluster.deletePod(pod!, writeOptions(ports));
    });
    expect(objections(simulation, 'eviction')).toHaveLength(breaches);
  });
});

describe('a deletion on a stale "off", from a guest that has just started', () => {
  async function deleteAfter(
    { kubelet, seconds }: { kubelet: 'heal' | 'partition'; seconds: number },
    check: (ports: Ports, simulation: Simulation) => Promise<unknown>,
  ) {
    const simulation = worldWithoutEngine({ justBooted: true });
    simulation.do({ kind: kubelet, vm: 0 });
    await simulation.run(seconds * SECOND);
    simulation.do({ kind: 'stale-reads', lag: 3 * MINUTE, span: 10 * SECOND });
    await simulation.impersonate(async (ports) => {
      const [pod] = await ports.cluster.listPods({ node: 'node-0' });
      await readVm(ports);
      await check(ports, simulation);
      await ports.cluster.deletePod(pod!, writeOptions(ports));
    });
    return simulation;
  }

  it.each([
    { read: 'by name', call: ({ cluster }: Ports) => cluster.getNode('node-0') },
    { read: 'in a list', call: ({ cluster }: Ports) => cluster.listNodes() },
  ])('is objected to if its Node, read $read, had just changed state', async ({ call }) => {
    const simulation = await deleteAfter({ kubelet: 'partition', seconds: 25 }, async (ports) => {
      await ports.cluster.getLease('node-0');
      await call(ports);
    });
    expect(objections(simulation, '1 staleness')).toEqual([expect.stringContaining('just changed state')]);
  });

  it("is objected to if the reply to its Node's read was lost", async () => {
    const simulation = await deleteAfter({ kubelet: 'partition', seconds: 25 }, async (ports, simulation) => {
      await ports.cluster.getLease('node-0');
      simulation.do({ kind: 'fault', on: 'cluster.getNode', effect: 'lost-reply' });
      await expect(ports.cluster.getNode('node-0')).rejects.toThrow('timed out');
    });
    expect(objections(simulation, '1 staleness')).toEqual([expect.stringContaining('had not read the Node')]);
  });

  it.each([
    { seesDeletion: false, breaches: 1 },
    { seesDeletion: true, breaches: 0 },
  ])('needs the Lease unless the Node was seen to be deleted: $seesDeletion', async (expected) => {
    const simulation = await deleteAfter({ kubelet: 'heal', seconds: 25 }, async (ports, simulation) => {
      simulation.do({ kind: 'delete-node', vm: 0 });
      if (expected.seesDeletion) await ports.cluster.getNode('node-0');
    });
    expect(objections(simulation, '1 Lease check')).toHaveLength(expected.breaches);
  });
});
