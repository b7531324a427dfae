import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { awsNaming as aws } from '../../shared/providers/aws/naming.js';
import { azureNaming as azure } from '../../shared/providers/azure/naming.js';
import { InputError } from '../../shared/core/model/errors.js';
import * as decoders from '../../shared/kubernetes/decode.js';
import * as given from './objects.js';

const { decodeAttachment, decodeClaim, decodeCsiNode, decodeLease, decodeNode, decodePod, decodeVolume } =
  decoders;
const { attachmentJson, claimJson, csiNodeJson, leaseJson, nodeJson, podJson, volumeJson } = given;
const { AZURE_DISK, CREATED, EBS_VOLUME, INSTANCE, LATER } = given;

const ebs = { disk: EBS_VOLUME, driver: 'ebs.csi.aws.com', handle: EBS_VOLUME };
const managed = { disk: AZURE_DISK.toLowerCase(), driver: 'disk.csi.azure.com', handle: AZURE_DISK };

describe('a Node', () => {
  it('gives its VM, readiness, zone, taints and disks', () => {
    const name = `kubernetes.io/csi/ebs.csi.aws.com^${EBS_VOLUME}`;
    const json = nodeJson({
      metadata: { labels: { 'topology.kubernetes.io/zone': 'eu-west-1a' } },
      spec: { taints: [{ key: 'down', effect: 'NoExecute', timeAdded: LATER }] },
      status: {
        conditions: [
          { type: 'MemoryPressure', status: 'False' },
          { type: 'Ready', status: 'True', lastTransitionTime: LATER },
        ],
        volumesInUse: [name, 'kubernetes.io/flexvolume/other'],
        volumesAttached: [{ name, devicePath: '' }],
      },
    });
    expect(decodeNode(json, aws)).toEqual({
      name: 'node-a',
      uid: 'uid-node-a',
      resourceVersion: '7',
      vm: INSTANCE,
      ready: true,
      readySince: Date.parse(LATER),
      zone: 'eu-west-1a',
      labels: { 'topology.kubernetes.io/zone': 'eu-west-1a' },
      taints: [{ key: 'down', effect: 'NoExecute', addedAt: Date.parse(LATER) }],
      inUse: [ebs],
      attached: [ebs],
      optedOut: false,
      providerManaged: false,
    });
  });

  it.each([[[]], [[{ type: 'Ready', status: 'Unknown' }]], [null]])(
    'is not ready, since its creation, with the conditions %j',
    (conditions) => {
      expect(decodeNode(nodeJson({ status: { conditions } }), aws)).toMatchObject({
        ready: false,
        readySince: Date.parse(CREATED),
      });
    },
  );

  it("has no VM if its providerID is another cloud's", () => {
    expect(decodeNode(nodeJson(), azure).vm).toBeUndefined();
  });

  it("reads the old zone label, and asks the provider's naming who manages it", () => {
    const labels = {
      'failure-domain.beta.kubernetes.io/zone': 'z',
      'eks.amazonaws.com/compute-type': 'auto',
    };
    expect(decodeNode(nodeJson({ metadata: { labels } }), aws)).toMatchObject({
      zone: 'z',
      providerManaged: true,
    });
  });
});

describe('a pod', () => {
  const pod = (parts: Parameters<typeof podJson>[0]) => decodePod(podJson(parts), aws);

  it('names its claims, ephemeral claims and inline disks, and no inline CSI volume', () => {
    const volumes = [
      { name: 'data', persistentVolumeClaim: { claimName: 'data-db-0' } },
      { name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: {} } } },
      { name: 'old', awsElasticBlockStore: { volumeID: `aws://eu-west-1a/${EBS_VOLUME}` } },
      { name: 'keys', csi: { driver: 'secrets-store.csi.k8s.io' } },
      { name: 'logs', hostPath: { path: '/var/log' } },
    ];
    expect(pod({ spec: { volumes } })).toMatchObject({
      claims: [
        { name: 'data-db-0', ephemeral: false },
        { name: 'db-0-scratch', ephemeral: true },
      ],
      inlineDisks: [ebs],
    });
  });

  it.each([
    [undefined, 'pending'],
    ['Pending', 'pending'],
    ['Running', 'running'],
    ['Unknown', 'running'],
    ['Succeeded', 'finished'],
    ['Failed', 'finished'],
  ])('in phase %s is %s', (phase, expected) => {
    expect(pod({ status: { phase } }).phase).toBe(expected);
  });

  it('is timed from its scheduling, and shows readiness and deletion', () => {
    const conditions = [
      { type: 'PodScheduled', status: 'True', lastTransitionTime: LATER, lastProbeTime: null },
      { type: 'Ready', status: 'True', lastTransitionTime: '2026-03-01T11:06:00+01:00' },
    ];
    expect(pod({ metadata: { deletionTimestamp: LATER }, status: { conditions } })).toMatchObject({
      scheduledAt: Date.parse(LATER),
      ready: true,
      readySince: Date.parse(LATER) + 60_000,
      terminating: true,
      schedulerMessage: undefined,
    });
  });

  it("carries the scheduler's message while it has no node", () => {
    const conditions = [
      { type: 'PodScheduled', status: 'False', lastTransitionTime: LATER, message: '0/3 nodes' },
    ];
    expect(pod({ spec: { nodeName: undefined }, status: { conditions } })).toMatchObject({
      node: undefined,
      schedulerMessage: '0/3 nodes',
      scheduledAt: Date.parse(CREATED),
    });
  });

  it.each([
    ['ReplicaSet', 'web-api-6d4b', '6d4b', { kind: 'Deployment', name: 'web-api' }],
    ['ReplicaSet', 'web-api', undefined, { kind: 'ReplicaSet', name: 'web-api' }],
    ['ReplicaSet', 'web-api', '6d4b', { kind: 'ReplicaSet', name: 'web-api' }],
    ['StatefulSet', 'db-6d4b', '6d4b', { kind: 'StatefulSet', name: 'db-6d4b' }],
  ])('of the %s %s with hash %s belongs to %j', (kind, name, hash, controller) => {
    const ownerReferences = [
      { kind: 'ConfigMap', name: 'bystander' },
      { kind, name, controller: true },
    ];
    const labels = { 'pod-template-hash': hash };
    expect(pod({ metadata: { ownerReferences, labels } }).controller).toEqual(controller);
  });

  it('has no controller if it only has owners', () => {
    expect(pod({ metadata: { ownerReferences: [{ kind: 'Job', name: 'j' }] } }).controller).toBeUndefined();
  });

  it('tells a toleration of any value from one of the empty value', () => {
    const tolerations = [
      { operator: 'Exists' },
      { key: 'a' },
      { key: 'b', operator: 'Equal', value: 'x', effect: 'NoExecute', tolerationSeconds: 0 },
    ];
    expect(pod({ spec: { tolerations } }).tolerations).toEqual([
      {},
      { key: 'a', value: '' },
      { key: 'b', value: 'x', effect: 'NoExecute', seconds: 0 },
    ]);
  });

  it('is pinned by a hostname selector or by being a mirror, and not by another selector', () => {
    expect(pod({ spec: { nodeSelector: { 'kubernetes.io/hostname': 'node-a' } } }).pinned).toBe(true);
    expect(pod({ metadata: { annotations: { 'kubernetes.io/config.mirror': 'ab' } } }).pinned).toBe(true);
    expect(pod({ spec: { nodeSelector: { pool: 'db' } } }).pinned).toBe(false);
  });
});

describe('required node affinity', () => {
  const on = (key: string, values: string[], operator = 'In') => ({
    matchExpressions: [{ key, operator, values }],
  });
  const host = (...values: string[]) => on('kubernetes.io/hostname', values);

  it.each([
    ['one hostname', [host('a')], true],
    ['one name', [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['a'] }] }], true],
    ['the same hostname in each term', [host('a'), host('a'), {}], true],
    ['two hostnames', [host('a', 'b')], false],
    ['a hostname in each of two terms', [host('a'), host('b')], false],
    ['a hostname or a zone', [host('a'), on('zone', ['z'])], false],
    ['a zone', [on('zone', ['z'])], false],
    ['every hostname but one', [on('kubernetes.io/hostname', ['a'], 'NotIn')], false],
    ['nothing', [], false],
  ])('on %s decides whether a pod and a volume are pinned', (_, nodeSelectorTerms, pinned) => {
    const required = { nodeSelectorTerms };
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } };
    expect(decodePod(podJson({ spec: { affinity } }), aws).pinned).toBe(pinned);
    expect(decodeVolume(volumeJson({ spec: { nodeAffinity: { required } } }), aws).pinned).toBe(pinned);
  });
});

describe('a volume', () => {
  it.each([
    ['CSI', azure, { csi: { driver: 'disk.csi.azure.com', volumeHandle: AZURE_DISK } }, managed],
    [
      'in-tree Azure',
      azure,
      { azureDisk: { diskName: 'PVC-1', diskURI: AZURE_DISK } },
      { ...managed, inTree: true },
    ],
    [
      'in-tree EBS',
      aws,
      { awsElasticBlockStore: { volumeID: `aws://eu-west-1a/${EBS_VOLUME}` } },
      { ...ebs, inTree: true },
    ],
    [
      'Ceph',
      aws,
      { csi: { driver: 'rbd', volumeHandle: 'X' } },
      { disk: 'rbd^X', driver: 'rbd', handle: 'X' },
    ],
    ['NFS', aws, { nfs: { server: 'files', path: '/' } }, undefined],
  ])('that is %s names its disk, if it has one', (_, naming, spec, ref) => {
    expect(decodeVolume(volumeJson({ spec }), naming).ref).toEqual(ref);
  });

  it('gives its claim and how it may be shared', () => {
    const claimRef = { namespace: 'shop', name: 'data' };
    const spec = { claimRef, accessModes: ['ReadWriteOnce', 'ReadOnlyMany'], volumeMode: 'Block' };
    expect(decodeVolume(volumeJson({ spec }), aws)).toMatchObject({
      claim: claimRef,
      multiNode: true,
      rawBlock: true,
    });
    expect(decodeVolume(volumeJson(), aws)).toMatchObject({
      claim: undefined,
      multiNode: false,
      rawBlock: false,
    });
  });
});

describe('the other kinds', () => {
  it('reads an attachment that is being deleted', () => {
    const json = attachmentJson({
      metadata: { deletionTimestamp: LATER, annotations: { 'csi.alpha.kubernetes.io/node-id': INSTANCE } },
      status: { attached: true, detachError: { message: 'timed out' } },
    });
    expect(decodeAttachment(json, aws)).toEqual({
      name: 'csi-1',
      uid: 'uid-csi-1',
      resourceVersion: '7',
      node: 'node-a',
      vm: INSTANCE,
      driver: 'ebs.csi.aws.com',
      volume: 'pv-1',
      attached: true,
      createdAt: Date.parse(CREATED),
      deletedAt: Date.parse(LATER),
      detachError: 'timed out',
    });
  });

  it("dates an attachment's last change by the latest of its managers", () => {
    const managedFields = [{ time: LATER, subresource: 'status' }, { time: CREATED }, { manager: 'undated' }];
    const { changedAt } = decodeAttachment(attachmentJson({ metadata: { managedFields } }), aws);
    expect(changedAt).toBe(Date.parse(LATER));
  });

  it.each([{}, '<redacted>', [{ time: 'hidden' }]])(
    'reads an attachment whose managedFields are %j',
    (managedFields) => {
      expect(decodeAttachment(attachmentJson({ metadata: { managedFields } }), aws)).toEqual(
        decodeAttachment(attachmentJson(), aws),
      );
    },
  );

  it('reads the disk of an attachment that has no volume', () => {
    const source = { inlineVolumeSpec: { csi: { driver: ebs.driver, volumeHandle: EBS_VOLUME } } };
    expect(decodeAttachment(attachmentJson({ spec: { source } }), aws)).toMatchObject({
      volume: undefined,
      inlineDisk: ebs,
      attached: false,
    });
  });

  it('reads a claim, bound or not', () => {
    expect(decodeClaim(claimJson())).toMatchObject({ namespace: 'shop', name: 'data-db-0', volume: 'pv-1' });
    expect(decodeClaim(claimJson({ spec: { volumeName: '' } })).volume).toBeUndefined();
  });

  it("reads a kubelet's Lease and no other", () => {
    expect(decodeLease(leaseJson())).toEqual({ node: 'node-a', renewedAt: Date.parse(LATER) + 123 });
    expect(decodeLease(leaseJson({ metadata: { namespace: 'kube-system' } }))).toBeUndefined();
    expect(decodeLease(leaseJson({ spec: { renewTime: null } }))).toBeUndefined();
  });

  it('gives every driver, with slots only for those that state a count, zero included', () => {
    const drivers = [{ name: 'disk', allocatable: { count: 0 } }, { name: 'file' }];
    expect(decodeCsiNode(csiNodeJson({ spec: { drivers } }))).toEqual({
      node: 'node-a',
      drivers: [{ name: 'disk', slots: 0 }, { name: 'file' }],
      migrates: false,
    });
    expect(decodeCsiNode(csiNodeJson({ spec: { drivers: null } })).drivers).toEqual([]);
  });
});

describe.each([
  ['Node', nodeJson, decodeNode],
  ['pod', podJson, decodePod],
  ['claim', claimJson, decodeClaim],
  ['volume', volumeJson, decodeVolume],
])('unstick/ignore on a %s', (_, build, decode) => {
  it.each(['labels', 'annotations'])('opts it out among its %s, only if true', (field) => {
    const optedOut = (mark: unknown) =>
      decode(build({ metadata: { [field]: { 'unstick/ignore': mark } } }), aws).optedOut;
    expect(['true', 'True', true, 'false', ''].map(optedOut)).toEqual([true, true, true, false, false]);
  });
});

describe('a malformed object', () => {
  it.each([
    [
      podJson({ spec: { volumes: [{ name: 'a', persistentVolumeClaim: {} }] } }),
      'spec.volumes[0].persistentVolumeClaim.claimName',
    ],
    [
      podJson({ spec: { volumes: [{ name: 'a', awsElasticBlockStore: {} }] } }),
      'spec.volumes[0].awsElasticBlockStore.volumeID',
    ],
    [podJson({ metadata: { deletionTimestamp: 'soon' } }), 'metadata.deletionTimestamp: expected a time'],
    [podJson({ metadata: { deletionTimestamp: '5' } }), 'metadata.deletionTimestamp: expected a time'],
    [{ ...podJson(), spec: undefined }, 'spec'],
  ])('is refused with its name and field: %$', (json, field) => {
    expect(() => decodePod(json, aws)).toThrow(`Pod shop/db-0 is malformed at ${field}`);
  });

  it('cannot put control characters in the error', () => {
    expect(() => decodeNode({ metadata: { name: 'a\u001b[2J' }, spec: 1 }, aws)).toThrow(
      'Node a\\u001b[2J is',
    );
  });

  it('gives an InputError or a result, whatever stands in any field', () => {
    const damaged = fc
      .tuple(
        fc.constantFrom(nodeJson, podJson, claimJson, volumeJson, leaseJson, csiNodeJson, attachmentJson),
        fc.constantFrom('metadata', 'spec', 'status'),
        fc.constantFrom(
          'name',
          'labels',
          'volumes',
          'taints',
          'conditions',
          'csi',
          'source',
          'drivers',
          'azureDisk',
        ),
        fc.jsonValue({ maxDepth: 3 }),
      )
      .map(([build, part, field, value]) => build({ [part]: { [field]: value } }));
    fc.assert(
      fc.property(fc.oneof(damaged, fc.jsonValue()), fc.constantFrom(aws, azure), (json, naming) => {
        for (const decode of Object.values(decoders.DECODERS)) {
          try {
            decode(json, naming);
          } catch (error) {
            expect(error).toBeInstanceOf(InputError);
          }
        }
      }),
      { numRuns: 300 },
    );
  });
});

it('keeps no part of its input alive', () => {
  const objectsIn = (value: unknown): unknown[] =>
    typeof value === 'object' && value !== null ? [value, ...Object.values(value).flatMap(objectsIn)] : [];
  const json = podJson({
    metadata: { ownerReferences: [{ kind: 'StatefulSet', name: 'db', controller: true }] },
    spec: {
      tolerations: [{ key: 'a' }],
      volumes: [{ name: 'a', awsElasticBlockStore: { volumeID: EBS_VOLUME } }],
    },
  });
  const input = new Set(objectsIn(json));
  expect(objectsIn(decodePod(json, aws)).filter((part) => input.has(part))).toEqual([]);
});
