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

  it("taking a live VM's VolumeAttachment for that of a deleted VM with its node name", async () => {
    const simulation = worldWithoutEngine({
      ids: 'vanishing',
      vms: 1,
      workloads: [{ trait: 'other-driver' }],
      otherDriverNamesNoVm: true,
    });
    const { world } = simulation;
    const { fleet } = world;
    const old = fleet.slots[0]!;
    simulation.do({ kind: 'replace', vm: 0 });
    await simulation.run(2 * MINUTE);
    const attachment = world.createAttachment(world.workloads[0]!.refs[0]!, 'node-0');
    await simulation.impersonate(async (ports) => {
      await readVm(ports, old.id);
      await ports.cluster.deleteAttachment(attachment, writeOptions(ports));
    });
    expect(objections(simulation, '2 freshness')).toEqual([expect.stringContaining(fleet.slots[0]!.id)]);
  });

  it("deleting a deleted VM's VolumeAttachment on a list of the group alone", async () => {
    const simulation = worldWithoutEngine({
      ids: 'vanishing',
      workloads: [{ on: 0, trait: 'other-driver' }],
      otherDriverNamesNoVm: true,
    });
    const attachment = simulation.world.attachments.all[0]!;
    simulation.do({ kind: 'replace', vm: 0 });
    await simulation.impersonate(async (ports) => {
      await ports.provider.listGroup!('pool');
      await ports.cluster.deleteAttachment(attachment, writeOptions(ports));
    });
    expect(objections(simulation, '2 freshness')).toEqual([expect.stringContaining('read of the Node')]);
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

  it('is objected to if a Node that was listed, and then untainted, had just changed state', async () => {
    const simulation = await deleteAfter({ kubelet: 'partition', seconds: 25 }, async (ports, { world }) => {
      world.nodes.update(world.nodes.get('node-0')!, { readySince: ports.clock.now() - 10 * MINUTE });
      await ports.cluster.getLease('node-0');
      await ports.cluster.getNode('node-0');
      world.nodes.update(world.nodes.get('node-0')!, { readySince: ports.clock.now() });
      await ports.cluster.setTaints((await ports.cluster.listNodes())[0]!, [], writeOptions(ports));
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

  it('is not excused by a read of the Node that is made while it is on its way', async () => {
    const simulation = await deleteAfter({ kubelet: 'heal', seconds: 25 }, async (ports, simulation) => {
      simulation.do({ kind: 'fault', on: 'write', effect: 'slow' });
      void ports.clock.sleep(9.5 * SECOND).then(() => {
        simulation.do({ kind: 'delete-node', vm: 0 });
        return ports.cluster.getNode('node-0');
      });
    });
    expect(objections(simulation, '1 Lease check')).toHaveLength(1);
  });

  it.each([
    { seconds: 1, breaches: 0 },
    { seconds: 9, breaches: 1 },
  ])('needs a Lease that is fresh when it is sent, $seconds s after the VM was read', async (expected) => {
    const simulation = worldWithoutEngine();
    simulation.do({ kind: 'crash', vm: 0 });
    await simulation.run(20 * SECOND);
    await simulation.impersonate(async (ports) => {
      await ports.cluster.getLease('node-0');
      simulation.do({ kind: 'start', vm: 0 });
      await ports.clock.sleep(5 * SECOND);
      simulation.do({ kind: 'stale-reads', lag: 10 * SECOND, span: 10 * SECOND });
      await readVm(ports);
      await ports.clock.sleep(expected.seconds * SECOND);
      await deletePod(ports);
    });
    expect(objections(simulation, '1 Lease check')).toHaveLength(expected.breaches);
  });
});

describe('an automatic power-off', () => {
  const READS = {
    node: ({ cluster }: Ports) => cluster.getNode('node-0'),
    lease: ({ cluster }: Ports) => cluster.getLease('node-0'),
    pods: ({ cluster }: Ports) => cluster.listPods({ node: 'node-0' }),
  };

  it.each([undefined, 'node', 'lease', 'pods'])('is objected to if a read is old: %s', async (old) => {
    const simulation = worldWithoutEngine({ policy: { autoPowerOffAfter: MINUTE, allowVmActions: true } });
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(3 * MINUTE);
    await simulation.impersonate(async (ports) => {
      for (const read of Object.values(READS)) await read(ports);
      await ports.clock.sleep(MINUTE);
      for (const [kind, read] of Object.entries(READS)) if (kind !== old) await read(ports);
      await ports.provider.powerOff!(await readVm(ports), writeOptions(ports));
    });
    expect(objections(simulation, '4 power-off')).toEqual(
      old ? [expect.stringContaining(`its ${old} is not fresh`)] : [],
    );
  });
});
