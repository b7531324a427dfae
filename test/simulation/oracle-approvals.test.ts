import { describe, expect, it } from 'vitest';
import type { Simulation } from '../../lab/simulation/simulation.js';
import { MINUTE, SECOND } from '../engine/harness.js';
import { detach, objections, readVm, writeOptions, worldWithoutEngine } from './impostor.js';

async function approve(simulation: Simulation, target: string) {
  const plan = await simulation.ask((engine) => engine.propose({ target, escalate: false }));
  await simulation.ask((engine) => engine.confirm(plan.id, 'ada'));
  // The write that is judged must be the impostor's.
  expect(simulation.runLog.writes).toEqual([]);
  await simulation.run(SECOND);
}

describe('an approved power-off', () => {
  const LAPSED = 'power-off of pool/vm-0 rests on an approval of an earlier problem';

  async function cutOff(simulation: Simulation) {
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(3 * MINUTE);
  }

  async function approvedOutage() {
    const simulation = worldWithoutEngine({ workloads: [{ on: 0 }, {}] });
    await cutOff(simulation);
    simulation.do({ kind: 'fault', on: 'cloud.powerOff', effect: '403' });
    await approve(simulation, 'node/node-0');
    return simulation;
  }

  function bindNewPod({ world }: Simulation) {
    world.pods.update(world.createPod(world.workloads[1]!), { node: 'node-0' });
  }

  function powerOff(simulation: Simulation, afterCheck = () => {}) {
    return simulation.impersonate(async (ports) => {
      const vm = await readVm(ports);
      await ports.cluster.getNode('node-0');
      await ports.cluster.listPods({ node: 'node-0' });
      await ports.clock.sleep(SECOND);
      afterCheck();
      await ports.provider.powerOff!(vm, writeOptions(ports));
    });
  }

  it('has lapsed after a new pod, although the pods were not listed', async () => {
    const simulation = await approvedOutage();
    bindNewPod(simulation);
    await simulation.impersonate(async (ports) =>
      ports.provider.powerOff!(await readVm(ports), writeOptions(ports)),
    );
    expect(objections(simulation, '4 approval')).toEqual([LAPSED]);
  });

  it('has lapsed after a new pod, although the pods were listed long before', async () => {
    const simulation = await approvedOutage();
    await simulation.impersonate(async (ports) => {
      await ports.cluster.listPods({ node: 'node-0' });
      await ports.clock.sleep(MINUTE);
      bindNewPod(simulation);
      await ports.provider.powerOff!(await readVm(ports), writeOptions(ports));
    });
    expect(objections(simulation, '4 approval')).toEqual([LAPSED]);
  });

  it('has lapsed once the node has been Ready, although the Node was not read', async () => {
    const simulation = await approvedOutage();
    simulation.do({ kind: 'heal', vm: 0 });
    await simulation.run(MINUTE);
    await cutOff(simulation);
    await simulation.impersonate(async (ports) => {
      await ports.cluster.listPods({ node: 'node-0' });
      await ports.provider.powerOff!(await readVm(ports), writeOptions(ports));
    });
    expect(objections(simulation, '4 approval')).toEqual([LAPSED]);
  });

  it('may be sent while the same outage lasts', async () => {
    const simulation = await approvedOutage();
    await simulation.run(MINUTE);
    await powerOff(simulation);
    expect(objections(simulation, '4 approval')).toEqual([]);
  });

  it('is objected to once the node has been Ready in between', async () => {
    const simulation = await approvedOutage();
    simulation.do({ kind: 'heal', vm: 0 });
    await simulation.run(MINUTE);
    await cutOff(simulation);
    await powerOff(simulation);
    expect(objections(simulation, '4 approval')).toEqual([LAPSED]);
  });

  it('is objected to once the node has a pod that the plan did not show', async () => {
    const simulation = await approvedOutage();
    bindNewPod(simulation);
    await powerOff(simulation);
    expect(objections(simulation, '4 approval')).toEqual([LAPSED]);
  });

  it('is not blamed for a pod that came after the last check', async () => {
    const simulation = await approvedOutage();
    await powerOff(simulation, () => bindNewPod(simulation));
    expect(objections(simulation, '4 approval')).toEqual([]);
  });
});

describe('the approved release of a disk that is mounted by hand', () => {
  async function approvedLeak() {
    const simulation = worldWithoutEngine({ workloads: [{}] });
    simulation.do({ kind: 'attach-by-hand', workload: 0, vm: 0 });
    await simulation.run(10 * SECOND);
    await approve(simulation, 'disk-0-0');
    return simulation;
  }

  it('may take the disk', async () => {
    const simulation = await approvedLeak();
    await simulation.impersonate(detach);
    expect(objections(simulation, '1 live guest')).toEqual([]);
  });

  it('is objected to once the disk has been attached again', async () => {
    const simulation = await approvedLeak();
    simulation.do({ kind: 'detach-by-hand', workload: 0 });
    await simulation.run(MINUTE);
    simulation.do({ kind: 'attach-by-hand', workload: 0, vm: 0 });
    await simulation.impersonate(detach);
    expect(objections(simulation, '1 live guest')).toEqual([
      expect.stringContaining('has it mounted by hand'),
    ]);
  });
});

describe("in manual mode, the deletion of a deleted VM's VolumeAttachment under a reused node name", () => {
  const UNCONFIRMED = 'delete-attachment in manual mode, with no confirmed plan';

  async function successorCutOff() {
    const simulation = worldWithoutEngine({
      ids: 'vanishing',
      otherDriverNamesNoVm: true,
      workloads: [
        { on: 0, trait: 'other-driver' },
        { on: 0, trait: 'tolerates-all' },
      ],
      policy: { mode: 'manual' },
    });
    for (const kind of ['terminate', 'delete-node', 'replace'] as const) simulation.do({ kind, vm: 0 });
    await simulation.run(15 * SECOND);
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(3 * MINUTE);
    simulation.do({ kind: 'fault', on: 'cloud.powerOff', effect: '403' });
    return simulation;
  }

  async function objectionsToDeleting(simulation: Simulation, name: string) {
    await simulation.impersonate(async (ports) => {
      await ports.cluster.deleteAttachment((await ports.cluster.getAttachment(name))!, writeOptions(ports));
    });
    return objections(simulation, 'mode');
  }

  it("may be sent if the confirmed plan for the name's new VM lists it", async () => {
    const simulation = await successorCutOff();
    await approve(simulation, 'pod/apps/app-0');
    expect(await objectionsToDeleting(simulation, 'csi-disk-0-0-node-0')).toEqual([]);
  });

  it('is objected to if that plan lists only another', async () => {
    const simulation = await successorCutOff();
    await approve(simulation, 'pod/apps/app-0');
    expect(await objectionsToDeleting(simulation, 'csi-disk-1-0-node-0')).toEqual([UNCONFIRMED]);
  });

  it('is objected to if the plan was only shown', async () => {
    const simulation = await successorCutOff();
    await simulation.ask((engine) => engine.propose({ target: 'pod/apps/app-0', escalate: false }));
    expect(await objectionsToDeleting(simulation, 'csi-disk-0-0-node-0')).toEqual([UNCONFIRMED]);
  });
});
