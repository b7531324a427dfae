// The causes that a driver's error, a pod's Events or the scheduler give. The expected results are model-labelled.
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { reportSchema, type Cause, type LATER_CAUSES } from '../../../shared/core/schemas/finding.js';
import { statusOf } from '../../../shared/report/status.js';
import * as released from '../../golden/released-schemas.js';
import { CLOUDS, examine } from '../support/saved-scene.js';
import { mountedOn, type CloudName, type PodEvent, type Scene } from '../support/scene.js';
import {
  attachError,
  attaching,
  atWork,
  dangling,
  detachAsked,
  ghost,
  leftMounted,
  mounting,
  OFF,
  unschedulable,
} from '../support/situations.js';

type Row = [when: string, scene: Scene, mentions: string[], only?: CloudName];

const event = (reason: string, message: string, rest: Partial<PodEvent> = {}) => ({
  reason,
  message,
  ...rest,
});
const failedMount = (message: string, rest?: Partial<PodEvent>) => event('FailedMount', message, rest);
const staging = (rest?: Partial<PodEvent>) =>
  failedMount(
    `MountVolume.MountDevice failed for volume "{data}" : ${'mount output, '.repeat(200)}bad superblock`,
    rest,
  );
const timeOut = (volumes: string, rest?: Partial<PodEvent>) =>
  failedMount(
    `Unable to attach or mount volumes: unmounted volumes=[${volumes}], unattached volumes=[data certs]: timed out waiting for the condition`,
    rest,
  );
const secret = (rest?: Partial<PodEvent>) =>
  failedMount('MountVolume.SetUp failed for volume "certs" : secret "tls" not found', rest);
const chown = (rest?: Partial<PodEvent>) =>
  event(
    'VolumePermissionChangeInProgress',
    'Setting volume ownership for 1f/volumes/kubernetes.io~csi/{data}/mount, processed 9 files.',
    rest,
  );
const container = (state: object) => ({ containerStatuses: [{ state }] });

const DENIED = `rpc error: code = Internal desc = ${'could not attach, '.repeat(90)}StatusCode: 403, api error UnauthorizedOperation: not authorized to perform: ec2:AttachVolume. Encoded authorization failure message: ${'x'.repeat(900)}`;
const NO_VOLUME = "api error InvalidVolume.NotFound: The volume 'vol-1' does not exist.";
const NO_DISK = `HTTPStatusCode: 404, RawError: {"code":"ResourceNotFound","message":"The Resource 'Microsoft.Compute/disks/d' under resource group 'g' was not found."}`;
const WRONG_ZONE =
  "0/3 nodes are available: 1 node(s) were unschedulable, 2 node(s) didn't match PersistentVolume's node affinity.";
const UNLISTED = { disk: { unlisted: true } };
const NO_RECORDS = { records: {} };
const failedAttach = (error: string) =>
  event('FailedAttachVolume', `AttachVolume.Attach failed for volume "{data}" : ${error}`);

const LATER: Record<keyof typeof LATER_CAUSES, Row[]> = {
  'key-unusable': [
    ...['arn:aws:kms:eu-west-1:1:key/a is disabled', 'https://a.vault.azure.net/keys/b has expired'].map(
      (error): Row => [`the error is ${error}`, attachError(error), [error]],
    ),
    [
      'Key Vault refuses and the VM is Failed',
      attachError('Code="KeyVaultAccessForbidden"', { new: { failed: true } }),
      ['KeyVaultAccessForbidden'],
      'azure',
    ],
    [
      'the denial is about the key',
      attachError('StatusCode: 403, not authorized to perform: kms:CreateGrant'),
      ['kms:CreateGrant'],
    ],
    [
      'the key is revoked',
      attachError('CustomerKeyHasBeenRevoked: The volume is unable to access its key'),
      ['Revoked'],
    ],
  ],
  'driver-denied': [
    [
      'the pod is in phase Running after a reboot',
      attachError(DENIED, { pod: { waitingFor: undefined, notReadyFor: 400 } }),
      [],
    ],
    ...['[401] Invalid Token', 'HTTP/1.1 403', 'incorrect user name or password'].map((error): Row => [
      `the error is ${error}`,
      attachError(error),
      [error],
    ]),
    [
      'the reason is late in a long error',
      attachError(DENIED),
      ['UnauthorizedOperation', 'ec2:AttachVolume'],
    ],
    [
      'the disk also dangles',
      dangling({ disk: { records: { new: { attaching: true, error: DENIED } } } }),
      ['attach'],
    ],
    [
      'the detach is denied',
      detachAsked(300, {
        disk: { records: { old: { detachAskedFor: 300, error: 'RESPONSE 403: 403 Forbidden' } } },
      }),
      ['tried to detach'],
    ],
    [
      'gRPC calls it NotFound',
      attachError('code = NotFound desc = Volume not found, failed with error: Code="AuthorizationFailed"'),
      ['AuthorizationFailed'],
    ],
    [
      'the code is in the middle',
      attachError(`${'a '.repeat(500)}AADSTS7000222: expired. ${'trace '.repeat(300)}`),
      ['AADSTS7000222'],
    ],
    [
      'names hold kms and vault',
      attachError('googleapi: Error 403: on rg-kms-prod/data-vault-0/my-KeyVaultDisk'),
      ['403'],
    ],
    [
      'only an Event has the error',
      attaching({ disk: NO_RECORDS, pod: { events: [failedAttach('but got 401 instead')] } }),
      ['401'],
    ],
  ],
  'disk-missing': [
    ['EC2 and its list agree', attachError(NO_VOLUME, UNLISTED), ['InvalidVolume.NotFound'], 'aws'],
    ['Azure and its list agree', attachError(NO_DISK, UNLISTED), ['was not found'], 'azure'],
  ],
  'driver-missing': [
    ['there is no error', attaching({ new: { noDriver: true } }), ['not registered on node']],
    [
      'the volume is a migrated in-tree one',
      attaching({ new: { noDriver: true }, disk: { source: 'in-tree' } }),
      [],
    ],
    ['the mount fails too', mounting([staging()], { old: { noDriver: true } }), ['bad superblock']],
  ],
  'mount-failing': [
    [
      'staging fails and a time-out is newer',
      mounting([staging({ ago: 90 }), timeOut('data')]),
      ['bad superblock', 'has waited 5 min'],
    ],
    ['the Event comes through the newer API', mounting([staging({ newerApi: true })]), ['bad superblock']],
    [
      'set-up fails',
      mounting([
        failedMount(
          '(combined from similar events): MountVolume.SetUp failed for volume "{data}" : read-only',
        ),
      ]),
      ['read-only'],
    ],
    [
      'a raw block volume fails',
      mounting([event('FailedMapVolume', 'MapVolume.SetUpDevice failed for volume "{data}" : busy')]),
      ['busy'],
    ],
    [
      'the resize fails',
      mounting([
        failedMount('MountVolume.Setup failed while expanding volume for volume "{data}" : resize2fs'),
      ]),
      ['resize2fs'],
    ],
    [
      'an inline disk fails',
      mounting([failedMount('MountVolume.WaitForAttach failed for volume "data" : no device')], {
        disk: { source: 'inline' },
      }),
      ['no device'],
    ],
    [
      'the summary has a reason',
      mounting([
        failedMount(
          'Unable to attach or mount volumes: unmounted volumes=[data], unattached volumes=[]: volume data has volumeMode Block',
        ),
      ]),
      ['volumeMode'],
    ],
    ['a Secret fails too', mounting([staging({ ago: 60 }), secret()]), ['bad superblock']],
    [
      'another pod has the disk on that node',
      mounting([staging()], { pods: { 'db-1': { on: 'old', disks: ['data'] } } }),
      [],
    ],
    [
      'the node has rebooted under a running pod',
      atWork({ pod: { notReadyFor: 400, events: [staging()] } }),
      ['has waited 7 min'],
    ],
    [
      "the pod's other disk is mounted",
      mounting([staging()], { disks: { logs: mountedOn('old') }, pod: { disks: ['data', 'logs'] } }),
      [],
    ],
    ['it came after the change of owner', mounting([chown({ ago: 100 }), staging()]), []],
  ],
  'mount-slow': [
    [
      'the Event names no volume',
      mounting([event('VolumePermissionChangeInProgress', 'Setting volume ownership')]),
      [],
    ],
    [
      'a time-out is newer',
      mounting([chown({ ago: 250 }), timeOut('data')]),
      ['fsGroupChangePolicy', 'describe pod db-0'],
    ],
    ['staging failed before', mounting([staging({ ago: 200 }), chown()]), ['processed 9 files']],
  ],
  'no-node-in-zone': [
    ['the zone has no Node', unschedulable({ disk: { zone: 3 } }), ['topology.kubernetes.io/zone In']],
    ["the zone's only Node is NotReady", unschedulable({ disk: { zone: 3 }, old: { ...OFF, zone: 3 } }), []],
    ["the volume is another driver's", unschedulable({ disk: { zone: 3, source: 'ceph' } }), []],
    [
      "the pod's other disk has a node",
      unschedulable({
        disk: { zone: 3 },
        disks: { logs: { zonal: true } },
        pod: { disks: ['data', 'logs'] },
      }),
      [],
    ],
  ],
  'pod-terminating': [
    ['no pod waits', atWork({ pod: { terminating: 120 } }), ['2 min past its deletion time']],
    [
      'another pod waits',
      leftMounted({ pods: { 'db-1': { on: 'old', disks: ['data'], terminating: 600 } } }),
      ['shop/db-1'],
    ],
    [
      'its containers have ended and the unmount hangs',
      atWork({ pod: { terminating: 600, finished: true } }),
      ['shop/db-0'],
    ],
    [
      'the kubelet says why',
      atWork({ pod: { terminating: 600, events: [event('FailedKillPod', 'failed to stop container')] } }),
      ['failed to stop'],
    ],
  ],
  unexplained: [
    ['a failure names no volume', mounting([failedMount('the plugin has crashed')]), ['has crashed']],
    [
      'a time-out follows an early sandbox error',
      mounting([event('FailedCreatePodSandBox', 'x', { ago: 280 }), timeOut('data')]),
      [],
    ],
    ['there is no Event', mounting(), ['no Event says why']],
    ['there is only a time-out', mounting([timeOut('data')]), ['timed out']],
    [
      'the failure was that of an earlier pod of its name',
      mounting([staging({ ofEarlierPod: true })]),
      ['no Event says why'],
    ],
    [
      'the failure came before the attach',
      mounting([
        staging({ ago: 200 }),
        event('SuccessfulAttachVolume', 'AttachVolume.Attach succeeded for volume "{data}"', { ago: 100 }),
      ]),
      [],
    ],
    ['a Secret failed only at first', mounting([secret({ ago: 299 }), timeOut('data')]), []],
    [
      'the pod is on the host network',
      mounting([], { pod: { status: { podIP: '10.0.0.4', hostIP: '10.0.0.4' } } }),
      [],
    ],
    [
      "the zone's only Node is cordoned",
      unschedulable({ pod: { schedulerSays: WRONG_ZONE } }),
      ['were unschedulable'],
    ],
    [
      'its claim is being deleted',
      unschedulable({ pod: { schedulerSays: 'persistentvolumeclaim "data" is being deleted.' } }),
      ['being deleted'],
    ],
  ],
};

/** Look-alikes that keep an earlier cause. */
const EARLIER: [Cause, string, Scene, CloudName?][] = [
  [
    'attach-failing',
    "a running pod's disk is not attached again",
    attachError('timed out', { pod: { waitingFor: undefined, notReadyFor: 400 } }),
  ],
  [
    'wrong-vm',
    'the denial was that of an earlier VolumeAttachment',
    dangling({ pod: { events: [failedAttach('StatusCode: 403')] } }),
  ],
  [
    'in-use',
    'the mount fails while a pod is Ready with the disk on another node',
    mounting([staging()], {
      disk: { source: 'ceph', heldBy: [], records: { old: {}, new: {} } },
      pods: { 'db-1': { on: 'new', disks: ['data'] } },
    }),
  ],
  [
    'attach-failing',
    'ids hold 401 and 403',
    attachError('RequestID: 4013-403-a, vol-0403, host 10.0.0.403, code = Internal'),
  ],
  ['attach-failing', 'names hold kms and vault', attachError('timed out on rg-kms-prod/data-vault-0')],
  ['attach-failing', 'the list has the disk that the driver misses', attachError(NO_VOLUME), 'aws'],
  [
    'evidence-incomplete',
    'gRPC NotFound is all that is said of an unlisted disk',
    attachError('code = NotFound desc = Volume not found', UNLISTED),
  ],
  [
    'evidence-incomplete',
    'it is a VM that was not found',
    attachError(NO_DISK.replace('disks/d', 'virtualMachines/v'), UNLISTED),
  ],
  ['wrong-vm', 'the node that waits lacks the driver', dangling({ new: { noDriver: true } })],
  ['vm-off', 'a terminating pod is on a dead VM', atWork({ old: OFF, pod: { terminating: 600 } })],
  [
    'vm-off',
    'a dead VM holds the disk of an unschedulable pod',
    atWork({
      old: { ...OFF, zone: 3 },
      disk: { zone: 3, zonal: true },
      pods: { 'db-1': { disks: ['data'], waitingFor: 300 } },
    }),
  ],
  [
    'in-use',
    'the holding pod is only just terminating',
    leftMounted({ pods: { 'db-1': { on: 'old', disks: ['data'], terminating: 119 } } }),
  ],
  [
    'in-use',
    'another pod has its ReadWriteOncePod claim',
    atWork({
      pods: {
        'db-1': {
          disks: ['data'],
          waitingFor: 300,
          schedulerSays: 'ReadWriteOncePod access mode already in-use',
        },
      },
    }),
  ],
  [
    'unexplained',
    'the Event of a missing Secret has long stopped coming',
    mounting([secret({ ago: 1260 })], { pod: { waitingFor: 1300 } }),
  ],
  [
    'no-free-slot',
    'the scheduler counts the slots',
    unschedulable({ pod: { schedulerSays: '3 node(s) exceed max volume count.' } }),
  ],
  [
    'ghost-attachment',
    'its pod runs and is not Ready',
    ghost({ pod: { waitingFor: undefined, notReadyFor: 120 } }),
  ],
];

const HEALTHY: Row[] = [
  [
    'the node in the zone has a taint',
    unschedulable({
      pod: { schedulerSays: '1 node(s) had untolerated taint, 2 node(s) had volume node affinity conflict.' },
    }),
    ['taint'],
  ],
  [
    "a missing Secret's Event is old",
    mounting([secret({ ago: 840 })], { pod: { waitingFor: 900 } }),
    ['not found'],
  ],
  [
    'a finalizer keeps a finished pod whose successor is Ready',
    atWork({ pods: { 'db-1': { on: 'old', disks: ['data'], terminating: 900, finished: true } } }),
    [],
  ],
  ['the pod is Ready after its mount failed', atWork({ pod: { events: [staging(), chown()] } }), []],
  ['the pod has waited 119 s', mounting([staging()], { pod: { waitingFor: 119 } }), ['bad superblock']],
  ['a Secret is missing', mounting([secret({ ago: 60 }), timeOut('certs')]), ['secret "tls" not found']],
  ['a Secret is missing and no time-out is reported', mounting([secret()]), ['secret "tls" not found']],
  [
    'the image cannot be pulled after a failed mount',
    mounting([staging({ ago: 200 })], {
      pod: { status: container({ waiting: { reason: 'ImagePullBackOff', message: 'no such image' } }) },
    }),
    ['ImagePullBackOff: no such image'],
  ],
  [
    'a large image is being pulled',
    mounting([staging({ ago: 280 }), event('Pulling', 'Pulling image "big"', { ago: 200 })]),
    ['Pulling image'],
  ],
  [
    'an init container runs',
    mounting([], { pod: { status: { initContainerStatuses: [{ state: { running: {} } }] } } }),
    ['volumes are mounted'],
  ],
  [
    'the sandbox gets no address',
    mounting([event('FailedCreatePodSandBox', 'failed to assign an IP address')]),
    ['IP address'],
  ],
  [
    'a running pod crashes',
    atWork({ pod: { notReadyFor: 900, status: container({ waiting: { reason: 'CrashLoopBackOff' } }) } }),
    ['CrashLoopBackOff'],
  ],
  [
    'a running pod failed to mount before it was last Ready',
    atWork({ pod: { notReadyFor: 200, events: [staging({ ago: 900 })] } }),
    [],
  ],
  [
    'a running pod has lacked its disk for 119 s',
    ghost({ pod: { waitingFor: undefined, notReadyFor: 119 } }),
    [],
  ],
  [
    'the node in the zone is full',
    unschedulable({
      pod: { schedulerSays: '1 Insufficient cpu, 2 node(s) had volume node affinity conflict.' },
    }),
    ['Insufficient cpu'],
  ],
  [
    'a pod has lacked a node for 119 s',
    unschedulable({ disk: { zone: 3 }, pod: { waitingFor: 119 } }),
    ['not scheduled'],
  ],
  ['a pod is 119 s past its deletion time', atWork({ pod: { terminating: 119 } }), []],
  [
    'a finalizer keeps a finished pod whose disk is free',
    atWork({ disk: { heldBy: [], records: {}, inUse: [] }, pod: { terminating: 900, finished: true } }),
    [],
  ],
];

describe.each(CLOUDS)('on %s', (cloud) => {
  const applies = ([, , , only = cloud]: readonly unknown[]) => only === cloud;

  for (const [cause, rows] of Object.entries(LATER)) {
    it.each(rows.filter(applies))(`gives ${cause} when %s`, async (_when, scene, mentions) => {
      const { verdicts, findingOf, report } = await examine(cloud, scene);
      expect(verdicts).toEqual([`data: ${cause} refuse`]);
      const { summary, advice, next, steps } = findingOf('data');
      for (const text of mentions) expect(`${summary} ${advice} ${next}`).toContain(text);
      expect(summary).toMatch(/^Pod shop\/db-\d [^\n]{20,1000}\.$/);
      expect(next).toMatch(/^(kubectl|az|aws) /);
      expect(JSON.stringify(report)).not.toMatch(/undefined|NaN|\[object/);
      expect(steps).toEqual([]);

      const onTheWire = JSON.parse(JSON.stringify(z.encode(reportSchema, report)));
      expect(released.reportSchema.parse(onTheWire).findings[0]).toMatchObject({
        verdict: 'refuse',
        summary,
      });
      expect(reportSchema.parse(onTheWire)).toEqual(report);
    });
  }

  it.each(EARLIER.filter(applies))('gives %s when %s', async (cause, _when, scene) => {
    const { report } = await examine(cloud, scene);
    expect(report.findings.map((finding) => finding.cause)).toEqual([cause]);
  });

  it.each(HEALTHY)('finds nothing when %s, and explains the wait', async (_when, scene, mentions) => {
    const { report } = await examine(cloud, scene, { target: 'pod/shop/db-0' });
    expect(report.findings).toEqual([]);
    expect(statusOf(report, 'saved')).toBe('clear');
    for (const text of mentions) expect(report.target?.notes.join(' ')).toContain(text);
  });

  it('blames both volumes of a pod when no node suits the two', async () => {
    const changes = {
      new: { zone: 2 },
      disks: { logs: { zonal: true, zone: 2 } },
      pod: { disks: ['data', 'logs'] },
    };
    const { verdicts } = await examine(cloud, unschedulable(changes));
    expect(verdicts).toEqual(['data: no-node-in-zone refuse', 'logs: no-node-in-zone refuse']);
  });

  it.each([
    ['asked for', {}],
    ['under way', { detaching: true }],
  ])(
    'leaves alone a detach that is just %s, although the pod has long been unschedulable',
    async (_, disk) => {
      const pod = { on: undefined, waitingFor: 600, schedulerSays: WRONG_ZONE };
      const { verdicts } = await examine(cloud, detachAsked(5, { disk: { ...disk, zonal: true }, pod }));
      expect(verdicts).toEqual(['data: unexplained refuse']);
    },
  );

  it("still fails over when the waiting pod's other disk does not mount", async () => {
    const events = [failedMount('MountVolume.SetUp failed for volume "{logs}" : bad option')];
    const pods = { 'db-1': { on: 'new', disks: ['data', 'logs'], waitingFor: 300, events } };
    const { verdicts } = await examine(cloud, atWork({ old: OFF, disks: { logs: mountedOn('new') }, pods }));
    expect(verdicts).toEqual(['data: vm-off fix', 'logs: mount-failing refuse']);
  });

  it.each([
    ['releases a disk that the kubelet has unmounted', { heldBy: ['old'] }, false, 'data: wrong-vm fix'],
    [
      'releases none from a VM that may finish a detach',
      { heldBy: ['old'] },
      true,
      'data: unmount-stuck refuse',
    ],
    ['fails no disk over', mountedOn('third'), false, 'data: unmount-stuck refuse'],
  ])("%s while the pod's other disk does not unmount", async (_, disk, detaching, verdict) => {
    const { verdicts } = await examine(
      cloud,
      dangling({
        machines: { third: OFF },
        disk,
        disks: { logs: { ...mountedOn('old'), detaching } },
        pod: { disks: ['data', 'logs'] },
      }),
    );
    expect(verdicts).toEqual([verdict, 'logs: unmount-stuck refuse']);
  });

  it("masks a credential in the kubelet's message", async () => {
    const event = failedMount('MountVolume.SetUp failed for volume "{data}" : mount -o password=hunter2,ro');
    const { findingOf } = await examine(cloud, mounting([event]));
    expect(findingOf('data').summary).toContain('password=***,ro');
    expect(JSON.stringify(findingOf('data'))).not.toContain('hunter2');
  });

  it('reads past an Event with odd fields', async () => {
    const odd = {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: {},
      reason: 'Pulling',
      message: 7,
      lastTimestamp: '',
      series: 1,
    };
    const { verdicts } = await examine(cloud, mounting([staging()]), {
      files: { 'odd.json': { kind: 'List', items: [odd] } },
    });
    expect(verdicts).toEqual(['data: mount-failing refuse']);
  });

  it('cannot tell whether a rebooted pod mounts if the Events are missing', async () => {
    const { report } = await examine(cloud, atWork({ pod: { notReadyFor: 400 } }), {
      files: { 'events.json': undefined },
    });
    expect(statusOf(report, 'saved')).toBe('unknown');
  });

  it('does not blame an attached disk while its pod waits for another', async () => {
    const changes = { disks: { logs: mountedOn('new') }, pod: { disks: ['data', 'logs'] } };
    expect((await examine(cloud, attaching(changes))).verdicts).toEqual(['data: attach-failing refuse']);
  });

  it('says that mounts were not checked only if a pod waits and the Events are missing', async () => {
    const reportOf = async (scene: Scene) =>
      (await examine(cloud, scene, { files: { 'events.json': undefined } })).report;
    const gapsOf = async (scene: Scene) => (await reportOf(scene)).gaps;
    expect((await reportOf(mounting())).findings).toMatchObject([
      { cause: 'unexplained', summary: expect.stringContaining('mounts were not checked') },
    ]);
    expect(await gapsOf(mounting())).toEqual([
      { kind: 'events', reason: expect.stringMatching(/^Mounts were not checked.*kubectl get events -A/) },
    ]);
    expect(await gapsOf(mounting([staging()]))).toEqual([]);
    expect(await gapsOf(atWork())).toEqual([]);
  });
});
