import { describe, expect, it } from 'vitest';
import type { WorkloadSpec } from '../../lab/simulation/scene.js';
import type { Simulation } from '../../lab/simulation/simulation.js';
import { DEFAULT_POLICY } from '../../shared/core/model/policy.js';
import type { Ports } from '../../shared/engine/ports.js';
import { MINUTE, SECOND } from '../engine/harness.js';
import { deletePod, objections, readVm, taint, writeOptions, worldWithoutEngine } from './impostor.js';

const ONE_VM = { breaker: { ...DEFAULT_POLICY.breaker, minVms: 1 } };
const TWO_VMS_BEGUN = 'work began on 2 VMs in one window, and the limit is 1';
const THIRD_ATTEMPT = 'delete-pod number 3 for disk-0-0 in one spell on pool/vm-0';

const resume = (simulation: Simulation) => simulation.ask((engine) => engine.resume('ada'));

async function crashAndTaint(simulation: Simulation, vm: number) {
  simulation.do({ kind: 'crash', vm });
  await simulation.impersonate((ports) => taint(ports, `node-${vm}`));
}

describe('the breaker rule', () => {
  it.each([
    { vms: 5, limit: 3 },
    { vms: 24, limit: 4 },
  ])('admits $limit of $vms VMs and objects to the next', async ({ vms, limit }) => {
    const simulation = worldWithoutEngine({ vms });
    for (let vm = 0; vm <= limit; vm += 1) await crashAndTaint(simulation, vm);
    expect(objections(simulation, 'breaker')).toEqual([
      `work began on ${limit + 1} VMs in one window, and the limit is ${limit}`,
    ]);
  });

  it.each([
    { between: 'nine minutes', invocation: (one: Simulation) => one.run(9 * MINUTE), said: [TWO_VMS_BEGUN] },
    { between: 'ten minutes', invocation: (one: Simulation) => one.run(10 * MINUTE), said: [] },
    { between: 'a reset', invocation: resume, said: [] },
  ])('says $said of a second VM after $between', async ({ invocation, said }) => {
    const simulation = worldWithoutEngine({ policy: ONE_VM });
    await crashAndTaint(simulation, 0);
    await invocation(simulation);
    await crashAndTaint(simulation, 1);
    expect(objections(simulation, 'breaker')).toEqual(said);
  });
});

describe("deleting an earlier VM's VolumeAttachment under a reused node name", () => {
  /** A new VM has registered as `node-0`, and the deleted one's VolumeAttachment is still there. */
  async function reusedName(trait?: WorkloadSpec['trait']) {
    const simulation = worldWithoutEngine({
      ids: 'vanishing',
      workloads: [{ on: 0, trait }],
      policy: ONE_VM,
    });
    const { fleet, attachments } = simulation.world;
    const { name } = attachments.all[0]!;
    simulation.do({ kind: 'replace', vm: 0 });
    await simulation.run(MINUTE);
    const successor = fleet.slots[0]!;
    const deleteRecord = () =>
      simulation.impersonate(async (ports) => {
        await readVm(ports, successor.id);
        await ports.cluster.getNode('node-0');
        await ports.cluster.deleteAttachment((await ports.cluster.getAttachment(name))!, writeOptions(ports));
      });
    return { simulation, successor, deleteRecord };
  }

  it("is part of the work on the Node's dead VM if the disk is another driver's", async () => {
    const { simulation, deleteRecord } = await reusedName('other-driver');
    await crashAndTaint(simulation, 0);
    await deleteRecord();
    expect(objections(simulation, 'breaker')).toEqual([]);
  });

  it('is so too if it is the first write of that work', async () => {
    const { simulation, deleteRecord } = await reusedName('other-driver');
    simulation.do({ kind: 'crash', vm: 0 });
    await deleteRecord();
    await simulation.impersonate(taint);
    expect(objections(simulation, 'breaker')).toEqual([]);
  });

  it("is part of the work on the Node's dead VM if the cloud has the disk there", async () => {
    const { simulation, successor, deleteRecord } = await reusedName();
    successor.disks.set('disk-0-0', 'attached');
    await crashAndTaint(simulation, 0);
    await deleteRecord();
    expect(objections(simulation, 'breaker')).toEqual([]);
  });

  it("is work on a second VM if the cloud shows that the Node's VM does not have the disk", async () => {
    const { simulation, deleteRecord } = await reusedName();
    await crashAndTaint(simulation, 0);
    await deleteRecord();
    expect(objections(simulation, 'breaker')).toEqual([TWO_VMS_BEGUN]);
  });

  it("is work on a second VM if the Node's VM is running", async () => {
    const { simulation, deleteRecord } = await reusedName('other-driver');
    await simulation.impersonate(taint);
    await deleteRecord();
    expect(objections(simulation, 'breaker')).toEqual([TWO_VMS_BEGUN]);
  });

  it('is work on a second VM if the first was on another node', async () => {
    const { simulation, deleteRecord } = await reusedName('other-driver');
    await crashAndTaint(simulation, 1);
    simulation.do({ kind: 'crash', vm: 0 });
    await deleteRecord();
    expect(objections(simulation, 'breaker')).toEqual([TWO_VMS_BEGUN]);
  });
});

describe("a deleted Node's pod and VolumeAttachment, with a later VM of that name", () => {
  it.each([
    { power: 'off', said: [] },
    { power: 'running', said: [TWO_VMS_BEGUN] },
  ])('are the work on one VM unless the later one lives: $power', async ({ power, said }) => {
    const simulation = worldWithoutEngine({ ids: 'vanishing', cloudController: 'absent', policy: ONE_VM });
    const { fleet, attachments, pods } = simulation.world;
    const old = fleet.slots[0]!;
    simulation.do({ kind: 'replace', vm: 0 });
    simulation.do({ kind: power === 'off' ? 'crash' : 'partition', vm: 0 });
    simulation.do({ kind: 'delete-node', vm: 0 });
    await simulation.run(20 * SECOND);
    await simulation.impersonate(async (ports) => {
      for (const { id } of [old, fleet.slots[0]!]) await readVm(ports, id);
      await ports.cluster.getNode('node-0');
      await ports.cluster.deletePod(pods.all[0]!, writeOptions(ports));
      await ports.cluster.deleteAttachment(attachments.all[0]!, writeOptions(ports));
    });
    expect(objections(simulation, 'breaker')).toEqual(said);
  });

  it.each([
    { read: 'just', age: 0, said: [] },
    { read: 'long ago', age: 11 * SECOND, said: [TWO_VMS_BEGUN] },
  ])('are so, once the later one has registered, only if the Node was read: $read', async ({ age, said }) => {
    const simulation = worldWithoutEngine({ ids: 'vanishing', cloudController: 'absent', policy: ONE_VM });
    const { fleet, attachments, pods, guests } = simulation.world;
    const old = fleet.slots[0]!;
    const [pod, attachment] = [pods.all[0]!, attachments.all[0]!];
    simulation.do({ kind: 'replace', vm: 0 });
    guests.set('node-0', fleet.slots[0]!);
    simulation.do({ kind: 'crash', vm: 0 });
    simulation.do({ kind: 'delete-node', vm: 0 });
    await simulation.impersonate(async (ports) => {
      await ports.cluster.getNode('node-0');
      await ports.clock.sleep(age);
      for (const { id } of [old, fleet.slots[0]!]) await readVm(ports, id);
      await ports.cluster.deletePod(pod, writeOptions(ports));
      await ports.cluster.deleteAttachment(attachment, writeOptions(ports));
    });
    expect(objections(simulation, 'breaker')).toEqual(said);
  });
});

describe('the attempts rule', () => {
  const readSwitch = ({ store }: Ports) => store.get('pause', 'current');

  /** Its pod is back on the dead node within a second of each deletion. */
  function podThatComesBack() {
    const simulation = worldWithoutEngine({ workloads: [{ on: 0, trait: 'tolerates-all' }] });
    simulation.do({ kind: 'crash', vm: 0 });
    return simulation;
  }

  async function attempt(ports: Ports, times: number) {
    for (let made = 0; made < times; made += 1) {
      await readSwitch(ports);
      await deletePod(ports);
      await ports.clock.sleep(2 * SECOND);
    }
  }

  async function resumeMeanwhile(simulation: Simulation, { clock }: Ports) {
    await clock.sleep(SECOND);
    simulation.do({ kind: 'resume' });
    await clock.sleep(SECOND);
  }

  it('allows two deletions of a pod and objects to the third', async () => {
    const simulation = podThatComesBack();
    await simulation.impersonate((ports) => attempt(ports, 3));
    expect(objections(simulation, 'attempts')).toEqual([THIRD_ATTEMPT]);
  });

  it('allows two more after a reset, and no third', async () => {
    const simulation = podThatComesBack();
    await simulation.impersonate((ports) => attempt(ports, 2));
    await resume(simulation);
    await simulation.impersonate((ports) => attempt(ports, 3));
    expect(objections(simulation, 'attempts')).toEqual([THIRD_ATTEMPT]);
  });

  it.each([
    { own: 1, later: 2, said: [] },
    { own: 1, later: 3, said: [THIRD_ATTEMPT] },
    { own: 2, later: 2, said: [THIRD_ATTEMPT] },
  ])(
    'leaves out one write of an invocation that read the switch before a reset: $own of its own and $later later',
    async ({ own, later, said }) => {
      const simulation = podThatComesBack();
      await simulation.impersonate(async (ports) => {
        await readSwitch(ports);
        await resumeMeanwhile(simulation, ports);
        await attempt(ports, own);
      });
      await simulation.impersonate((ports) => attempt(ports, later));
      expect(objections(simulation, 'attempts')).toEqual(said);
    },
  );

  it('counts the write of an invocation that began before a reset but read the switch only after it', async () => {
    const simulation = podThatComesBack();
    await simulation.impersonate(async (ports) => {
      await resumeMeanwhile(simulation, ports);
      await attempt(ports, 1);
    });
    await simulation.impersonate((ports) => attempt(ports, 2));
    expect(objections(simulation, 'attempts')).toEqual([THIRD_ATTEMPT]);
  });
});
