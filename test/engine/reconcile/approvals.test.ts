import { describe, expect, it } from 'vitest';
import { ServiceError } from '../../../shared/core/model/errors.js';
import type { CloudDisk, Vm } from '../../../shared/core/model/resources.js';
import type { Reading } from '../../../shared/engine/ports.js';
import { RELEASE, MINUTE, SECOND, start, withPorts } from '../harness.js';

/** Two disks mounted by hand on one VM, so that one's incident outlasts the other's remediation. */
async function twoLeakedDisks(workloads: object[] = [{}, {}]) {
  const world = await start({ workloads });
  const { simulation } = world;
  for (const workload of [0, 1]) simulation.do({ kind: 'attach-by-hand', workload, vm: 0 });
  await simulation.run(10 * SECOND);
  const fix = async (target: string) => {
    const plan = await simulation.ask((engine) => engine.propose({ target, escalate: false }));
    await simulation.ask((engine) => engine.confirm(plan.id, 'ada'));
    return plan;
  };
  const stuck = async () =>
    (await simulation.ask((engine) => engine.scan())).findings.map(({ disk }) => disk);
  return { ...world, fix, stuck };
}

/** A VM that is cut off, and that the cloud shows in the middle of an operation until `shown` is changed. */
async function hungIn(power: Vm['power']) {
  const shown: Partial<Vm> = { power, powerLabel: power, busy: true };
  let isHung = false;
  const show = (reading: Reading<Vm>) => ({
    ...reading,
    found: reading.found.map((vm) =>
      isHung && vm.id === 'pool/vm-0' && vm.power === 'running' ? { ...vm, ...shown } : vm,
    ),
  });
  const release = withPorts(({ provider }) => ({
    provider: {
      ...provider,
      naming: { ...provider.naming, oneOperationAtATime: true },
      readVms: (wanted) => provider.readVms(wanted).then(show),
      inventory: (vms) => provider.inventory!(vms).then((all) => ({ ...all, vms: show(all.vms) })),
    },
  }));
  const world = await start({}, release);
  const { simulation } = world;
  simulation.do({ kind: 'partition', vm: 0 });
  isHung = true;
  const escalate = async () => {
    const plan = await simulation.ask((engine) => engine.propose({ target: 'node/node-0', escalate: true }));
    await simulation.ask((engine) => engine.confirm(plan.id, 'ada'));
  };
  return { ...world, shown, escalate };
}

describe('an approval', () => {
  it('of a power-off stands when the Node turns NotReady in the same outage', async () => {
    const { simulation, escalate, actions } = await hungIn('stopping');
    await simulation.run(25 * SECOND);
    simulation.do({ kind: 'fault', on: 'cloud.powerOff', effect: '429' });
    await escalate();
    await simulation.run(8 * MINUTE);

    expect(actions()[0]).toBe('power-off');
  });

  it('of a power-off that was planned while the Node was Ready ends with a recovery that no reconcile saw', async () => {
    const { simulation, escalate, actions } = await hungIn('stopping');
    await simulation.run(25 * SECOND);
    for (let tries = 0; tries < 30; tries += 1)
      simulation.do({ kind: 'fault', on: 'cloud.powerOff', effect: '429' });
    await escalate();
    await simulation.run(90 * SECOND);
    expect(simulation.world.nodes.get('node-0')!.ready).toBe(false);
    simulation.do({ kind: 'store-outage', span: 2 * MINUTE });
    simulation.do({ kind: 'heal', vm: 0 });
    await simulation.run(20 * SECOND);
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(100 * SECOND);
    simulation.calm();
    await simulation.run(5 * MINUTE);

    expect(actions()).toEqual([]);
  });

  it('of a forced move still moves the pod if the VM starts once its disk is off', async () => {
    const { simulation, escalate, shown, actions } = await hungIn('off');
    await simulation.run(7 * MINUTE);
    await escalate();
    await simulation.run(3 * MINUTE, () => simulation.world.fleet.slots[0]!.disks.size === 0);
    Object.assign(shown, { power: 'running', powerLabel: 'running', busy: false });
    await simulation.run(5 * MINUTE);

    expect(actions()).toEqual(['delete-attachment', 'delete-pod']);
  });

  it('does not cover a disk that is attached again after its release', async () => {
    const { simulation, fix, actions } = await twoLeakedDisks();
    await fix('disk-0-0');
    await simulation.run(5 * MINUTE);
    simulation.do({ kind: 'attach-by-hand', workload: 0, vm: 0 });
    await simulation.run(15 * MINUTE);

    expect(actions()).toEqual(RELEASE);
  });

  it('stands beside another for the same VM', async () => {
    const { simulation, fix, stuck } = await twoLeakedDisks();
    await fix('disk-0-0');
    await simulation.run(10 * SECOND);
    await fix('disk-1-0');
    await simulation.run(5 * MINUTE);

    expect(await stuck()).toEqual([]);
  });

  it('ends when it is withdrawn, and a later plan does not revive it', async () => {
    const { simulation, fix, stuck } = await twoLeakedDisks();
    const plan = await fix('disk-0-0');
    await simulation.ask((engine) => engine.revokeApprovals(plan.id));
    await fix('disk-1-0');
    await simulation.run(5 * MINUTE);

    expect(await stuck()).toEqual(['disk-0-0']);
  });

  it('that is reported as taken is carried out, although its first look lost the lock', async () => {
    const { simulation, stuck } = await twoLeakedDisks();
    const plan = await simulation.ask((engine) => engine.propose({ target: 'disk-0-0', escalate: false }));
    simulation.do({ kind: 'fault', on: 'cloud.readDisks', effect: 'freeze-after', span: 26 * SECOND });
    const event = { key: { kind: 'vm', id: 'pool/vm-0' }, at: simulation.clock.now() + 25 * SECOND };
    simulation.queue.publish(event, 25.5 * SECOND);
    await simulation.ask((engine) => engine.confirm(plan.id, 'ada'));
    await simulation.run(5 * MINUTE);

    expect(await stuck()).toEqual(['disk-1-0']);
  });

  it.each([
    ['store.get', '500'],
    ['store.put', '500'],
    ['store.put', 'lost-reply'],
    ['queue.send', '500'],
  ] as const)(
    'of a power-off is carried out exactly if it is reported as taken, whichever %s meets a %s',
    async (on, effect) => {
      const answers = new Set<boolean>();
      for (let skip = 0; skip < 12; skip += 1) {
        const { simulation, actions } = await start();
        simulation.do({ kind: 'partition', vm: 0 });
        await simulation.run(200 * SECOND);
        const plan = await simulation.ask((engine) =>
          engine.propose({ target: 'node/node-0', escalate: false }),
        );
        simulation.do({ kind: 'fault', on, effect, skip });
        const isTaken = await simulation
          .ask((engine) => engine.confirm(plan.id, 'ada'))
          .then(Boolean, () => false);
        await simulation.run(3 * MINUTE);

        expect(actions().includes('power-off'), `call ${skip}`).toBe(isTaken);
        answers.add(isTaken);
      }
      expect(answers).toContain(true);
    },
  );

  it('is said to be in doubt if the store fails before that can be told', async () => {
    const { simulation } = await start();
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(200 * SECOND);
    const plan = await simulation.ask((engine) => engine.propose({ target: 'node/node-0', escalate: false }));
    simulation.do({ kind: 'fault', on: 'cloud.powerOff', effect: 'slow' });
    simulation.clock.after(3 * SECOND, () => simulation.do({ kind: 'store-outage', span: MINUTE }));

    await expect(simulation.ask((engine) => engine.confirm(plan.id, 'ada'))).rejects.toThrow(
      'The plan may still be carried out',
    );
  });

  it('of a power-off ends with its outage, although the cloud cannot be read until the next', async () => {
    let isDown = false;
    const error = new ServiceError('unavailable', 'Internal error');
    const release = withPorts(({ provider }) => ({
      provider: {
        ...provider,
        readVms: async (wanted) =>
          isDown ? { found: [], failed: wanted.map(({ id }) => ({ id, error })) } : provider.readVms(wanted),
      },
    }));
    const { simulation, actions } = await start({}, release);
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(200 * SECOND);
    const plan = await simulation.ask((engine) => engine.propose({ target: 'node/node-0', escalate: false }));
    simulation.do({ kind: 'fault', on: 'cloud.powerOff', effect: '429' });
    await simulation.ask((engine) => engine.confirm(plan.id, 'ada'));
    isDown = true;
    simulation.do({ kind: 'heal', vm: 0 });
    await simulation.run(5 * MINUTE);
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(210 * SECOND);
    isDown = false;
    await simulation.run(2 * MINUTE);

    expect(plan.steps[0]!.action).toBe('power-off');
    expect(actions()).toEqual([]);
  });

  it('of a power-off that was not sent before the VM stopped does not cover its next boot', async () => {
    const { simulation, actions } = await start();
    simulation.do({ kind: 'reschedule', workload: 0, mishap: 'hung' });
    await simulation.run(24 * SECOND);
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(200 * SECOND);
    const plan = await simulation.ask((engine) => engine.propose({ target: 'node/node-0', escalate: true }));
    simulation.do({ kind: 'fault', on: 'cloud.powerOff', effect: '429' });
    await simulation.ask((engine) => engine.confirm(plan.id, 'ada'));
    simulation.do({ kind: 'crash', vm: 0 });
    await simulation.run(MINUTE);
    simulation.do({ kind: 'start', vm: 0 });
    await simulation.run(2 * MINUTE);

    expect(plan.steps[0]!.action).toBe('power-off');
    expect(actions()).not.toContain('power-off');
  });

  it('of a power-off of a stopping VM is refused once that VM is starting', async () => {
    const { simulation } = await start();
    simulation.do({ kind: 'reschedule', workload: 0, mishap: 'hung' });
    await simulation.run(24 * SECOND);
    simulation.do({ kind: 'stop', vm: 0 });
    const plan = await simulation.ask((engine) => engine.propose({ target: 'node/node-0', escalate: true }));
    await simulation.run(10 * SECOND);
    simulation.do({ kind: 'start', vm: 0 });
    await simulation.run(2 * SECOND);

    expect(plan.steps[0]!.action).toBe('power-off');
    await expect(simulation.ask((engine) => engine.confirm(plan.id, 'ada'))).rejects.toThrow(
      /no longer applies/,
    );
  });

  it('of a power-off is refused if the node has been back since the plan was made', async () => {
    const { simulation } = await start();
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(200 * SECOND);
    const plan = await simulation.ask((engine) => engine.propose({ target: 'node/node-0', escalate: false }));
    simulation.do({ kind: 'heal', vm: 0 });
    await simulation.run(MINUTE);
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(200 * SECOND);

    await expect(simulation.ask((engine) => engine.confirm(plan.id, 'ada'))).rejects.toThrow(
      /Ready condition has changed since/,
    );
  });

  it('of a detach from a VM that was off is refused once the VM has started', async () => {
    const leaked = { disk: 'disk-9-0', state: 'attached' } as const;
    const record: CloudDisk = {
      id: leaked.disk,
      shared: false,
      providerManaged: false,
      osDisk: false,
      createdByDriver: true,
      frozen: false,
      holders: [{ vm: 'pool/vm-0', state: 'attached' }],
    };
    const withDisk = (reading: Reading<Vm>) => ({
      ...reading,
      found: reading.found.map((vm) => (vm.id === 'pool/vm-0' ? { ...vm, disks: [leaked] } : vm)),
    });
    const withRecord = (reading: Reading<CloudDisk>) => ({ ...reading, found: [...reading.found, record] });
    const release = withPorts(({ provider }) => ({
      provider: {
        ...provider,
        readVms: (wanted) => provider.readVms(wanted).then(withDisk),
        readDisks: (wanted, near) => provider.readDisks!(wanted, near).then(withRecord),
        inventory: (vms) =>
          provider.inventory!(vms).then((all) => ({ vms: withDisk(all.vms), disks: withRecord(all.disks) })),
      },
    }));
    const { simulation } = await start({ workloads: [{ on: 1 }] }, release);
    simulation.do({ kind: 'stop', vm: 0 });
    await simulation.run(3 * MINUTE);
    const plan = await simulation.ask((engine) => engine.propose({ target: leaked.disk, escalate: false }));
    simulation.do({ kind: 'start', vm: 0 });
    await simulation.run(2 * MINUTE);

    expect(plan.findings[0]!.cause).toBe('leaked-disk');
    await expect(simulation.ask((engine) => engine.confirm(plan.id, 'ada'))).rejects.toThrow(
      /no longer applies/,
    );
  });

  it('of a power-off that was never sent does not carry over to the next outage', async () => {
    const { simulation, fix, actions } = await twoLeakedDisks([{}, {}, { on: 0 }]);
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(3 * MINUTE);
    simulation.do({ kind: 'fault', on: 'cloud.powerOff', effect: '429' });
    expect((await fix('node/node-0')).steps[0]!.action).toBe('power-off');
    simulation.do({ kind: 'heal', vm: 0 });
    await simulation.run(8 * MINUTE);
    simulation.do({ kind: 'partition', vm: 0 });
    await simulation.run(10 * MINUTE);

    expect(actions()).toEqual([]);
  });
});

describe('an approved ghost attachment', () => {
  /** The attach to a Failed VM ends only after five minutes, so its VolumeAttachment is old and its pod overdue. */
  async function slowAttach() {
    const world = await start({ vms: 2 });
    const { simulation } = world;
    const { fleet, attachments } = simulation.world;
    simulation.do({ kind: 'fail', vm: 1 });
    simulation.do({ kind: 'reschedule', workload: 0 });
    await simulation.run(5 * MINUTE);
    fleet.reapply(fleet.byId('pool/vm-1')!);
    // Any change makes the world's controllers notice the reapply.
    simulation.do({ kind: 'heal', vm: 1 });
    await simulation.run(10 * MINUTE, () => attachments.all.some(({ attached }) => attached));
    const approve = async () => {
      const plan = await simulation.ask((engine) => engine.propose({ target: 'disk-0-0', escalate: false }));
      expect(plan.findings).toMatchObject([{ cause: 'ghost-attachment' }]);
      await simulation.ask((engine) => engine.confirm(plan.id, 'ada'));
    };
    return { ...world, approve };
  }

  it('is left alone if the disk has just been attached, and the cloud lags', async () => {
    const { simulation, approve, actions } = await slowAttach();
    simulation.do({ kind: 'stale-reads', lag: 80 * SECOND, span: 80 * SECOND });
    await approve();
    await simulation.run(5 * MINUTE);

    expect(actions()).not.toContain('delete-attachment');
    expect(simulation.runLog.violations).toEqual([]);
  });

  it('is deleted once the cloud has denied the attach for longer than it can lag', async () => {
    const { simulation, approve, actions } = await slowAttach();
    simulation.do({ kind: 'detach-by-hand', workload: 0 });
    simulation.do({ kind: 'stale-reads', lag: 20 * SECOND, span: 20 * SECOND });
    await approve();

    await simulation.run(90 * SECOND);
    expect(actions()).not.toContain('delete-attachment');
    await simulation.run(20 * SECOND);
    expect(actions()).toContain('delete-attachment');
    expect(simulation.runLog.violations).toEqual([]);
  });
});
