import { connect } from 'node:net';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { KubeClient } from '../../lab/kubernetes/client.js';
import { KINDS, pathOf } from '../../lab/kubernetes/resources.js';
import { runningDatabase, stage } from '../../lab/scenarios/arrange.js';
import { playScene } from '../../lab/scenarios/scenario.js';
import { startProcess } from '../../lab/tools/process.js';
import { until } from '../../lab/tools/wait.js';
import { startWorld, type World } from '../../lab/world/world.js';

let world: World;
beforeAll(async () => {
  const settings = { UNSTICK_MODE: 'observe' };
  world = await startWorld({
    cloud: 'aws',
    size: 'embedded',
    pace: 0.02,
    resyncs: false,
    settings,
    fleetTimes: { attach: 10, detach: 10 },
  });
});
afterAll(() => world.stop());

describe.concurrent('the lab', () => {
  it.for(['csi', 'other-driver'] as const)(
    'fails a scenario that takes a mounted %s volume',
    async (style) => {
      const { client, mirror } = world.cluster;
      const played = playScene(
        {
          name: 'theft',
          title: 'deletes the VolumeAttachment under a live pod',
          setup: 'usual',
          async play(scene) {
            const { a } = await runningDatabase(scene, { volume: { style } });
            const { metadata } = mirror.attachments.all().find(({ spec }) => spec.nodeName === a.node)!;
            await client.delete(KINDS.attachment, metadata);
            await until('the detach', () => mirror.attachments.get(metadata)?.metadata.uid !== metadata.uid);
          },
        },
        await world.scene(`theft-${style}`),
      );
      await expect(played).rejects.toThrow(/took disk .* which had it mounted/);
    },
  );

  it("leaves a dead node's pod Terminating and its disk attached when nobody helps", async () => {
    const scene = await world.scene('unaided');
    const { a, volume, pod } = await runningDatabase(scene, { workload: { kind: 'Deployment' } });
    await scene.setPower(a, 'off', 'lost');
    await scene.happened('pod-terminating', a);
    await until('a second pod', () => scene.pods('db').length === 2);
    await expect(until('the detach', () => scene.moments('detaching')[0], 2000)).rejects.toThrow('Gave up');
    expect(scene.pods('db').map(({ metadata }) => metadata.uid)).toContain(pod.metadata.uid);
    expect([...a.machine.disks]).toEqual([volume.disk]);
  });

  it("keeps a condition that was written while the kubelet's status update was in flight", async (context) => {
    const { client, mirror } = world.cluster;
    const scene = await world.scene('in-flight');
    const { a, volume } = await stage(scene);
    const path = `${pathOf(KINDS.pod, { name: 'db', namespace: scene.name })}/status`;
    const scheduled = { type: 'PodScheduled', status: 'True', lastTransitionTime: '2020-01-01T00:00:00Z' };
    const send = client.send.bind(client);
    let overtaken: Promise<unknown> | undefined;
    const spy = vi.spyOn(client, 'send').mockImplementation(async (method, to, body) => {
      if (to === path) await (overtaken ??= send('PATCH', path, { status: { conditions: [scheduled] } }));
      return send(method, to, body);
    });
    context.onTestFinished(() => spy.mockRestore());
    const written = new Set();
    mirror.pods.onChange(({ object: { metadata, status } }) => {
      if (metadata.namespace === scene.name && status.containerStatuses)
        written.add(status.conditions.find(({ type }) => type === scheduled.type)?.lastTransitionTime);
    });

    await scene.run('db', { on: a, volumes: [volume], kind: 'Pod' });

    expect([...written]).toEqual([scheduled.lastTransitionTime]);
  });

  it('collects a Node whose owner is missing, and keeps one whose owner exists', async () => {
    const { client } = world.cluster;
    const owner = await client.create(KINDS.node, { metadata: { name: 'owner' } });
    for (const [name, uid] of Object.entries({ owned: owner.metadata.uid, orphan: 'no-such-uid' }))
      await client.create(KINDS.node, { metadata: { name, ownerReferences: [{ uid }] } });
    const names = async () => (await client.list(KINDS.node)).items.map(({ metadata }) => metadata.name);
    await until('the orphan to go', async () => !(await names()).includes('orphan'));
    expect(await names()).toContain('owned');
  });

  it('holds writes to their preconditions and to RBAC, and changes nothing on a dry run', async () => {
    const { client } = world.cluster;
    const { metadata } = (await runningDatabase(await world.scene('api'))).pod;
    const path = pathOf(KINDS.pod, metadata);
    for (const preconditions of [{ uid: 'another' }, { resourceVersion: '1' }]) {
      await expect(client.send('DELETE', path, { preconditions })).rejects.toMatchObject({ code: 409 });
    }
    await expect(
      client.patch(KINDS.pod, metadata, { metadata: { resourceVersion: '1' } }),
    ).rejects.toMatchObject({ code: 409 });
    const product = new KubeClient(world.access);
    await expect(product.delete(KINDS.pod, metadata)).rejects.toMatchObject({ code: 403 });
    product.close();
    await client.send('DELETE', path, { dryRun: ['All'], gracePeriodSeconds: 0 });
    expect((await client.get(KINDS.pod, metadata)).metadata).toEqual(metadata);
  });

  it('pages a list from one snapshot, and expires an unknown token', async () => {
    const { client } = world.cluster;
    const create = (name: string) =>
      client.create(KINDS.lease, { metadata: { name, namespace: 'paged' }, spec: {} });
    for (const name of ['one', 'two', 'three']) await create(name);
    const path = `${pathOf(KINDS.lease, { namespace: 'paged' })}?limit=2`;
    const first: any = await client.send('GET', path);
    await create('late');
    const second: any = await client.send('GET', `${path}&continue=${first.metadata.continue}`);
    expect([first, second].map(({ items }) => items.map((item: any) => item.metadata.name))).toEqual([
      ['one', 'two'],
      ['three'],
    ]);
    await expect(client.send('GET', `${path}&continue=old`)).rejects.toMatchObject({ code: 410 });
  });

  it('ends the programs of a process that is killed outright', async () => {
    const server = `require('net').createServer().listen(0, '127.0.0.1', function () { console.log(this.address().port) })`;
    const script = `import { startProcess } from './lab/tools/process.ts';
      startProcess([process.execPath, '-e', ${JSON.stringify(server)}], { onOutput: console.log });`;
    const parent = startProcess([process.execPath, '--import', 'tsx', '--input-type=module', '-e', script], {
      env: { NO_COLOR: '1' },
    });
    const port = Number(await until('the port', () => /^\d+$/m.exec(parent.output())?.[0]));
    const listens = () =>
      new Promise<boolean>((resolve) => {
        const socket = connect(port, '127.0.0.1', () => resolve(Boolean(socket.destroy())));
        socket.on('error', () => resolve(false));
      });
    expect(await listens()).toBe(true);
    await parent.stop();
    await until('the program to end', async () => !(await listens()));
  });
});
