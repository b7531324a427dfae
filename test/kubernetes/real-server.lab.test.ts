// What the adapter assumes about the API server, checked against a real one with the shipped RBAC and policy.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { CLAIM, createWorkload, POD } from '../../cli/drill/workload.js';
import { createNamespace, deleteNamespace, readNamespace } from '../../cli/drill/namespace.js';
import { KubeClient } from '../../lab/kubernetes/client.js';
import { applyShippedPolicy, applyShippedRbac } from '../../lab/kubernetes/cluster.js';
import type { ControlPlane, Role } from '../../lab/kubernetes/control-plane.js';
import { startRealPlane } from '../../lab/kubernetes/real-plane.js';
import { KINDS, LEASE_NAMESPACE, pathOf } from '../../lab/kubernetes/resources.js';
import { until } from '../../lab/tools/wait.js';
import { awsNaming } from '../../shared/providers/aws/naming.js';
import { isServiceError } from '../../shared/core/model/errors.js';
import type { Node, Taint } from '../../shared/core/model/resources.js';
import { lastRenewalOf, TIMESTAMP_SLACK } from '../../shared/core/state/lease.js';
import { isOurTaint, OUT_OF_SERVICE_TAINT } from '../../shared/core/state/taint.js';
import { createCluster } from '../../shared/kubernetes/cluster.js';
import { createEventNotifier } from '../../shared/kubernetes/event-notifier.js';
import { readPages } from '../../shared/kubernetes/pages.js';
import { kubernetesProbe } from '../../shared/kubernetes/probe.js';
import { RESOURCES } from '../../shared/kubernetes/resources.js';
import { createTransport } from '../../shared/kubernetes/transport.js';
import { notification } from '../notify/samples.js';
import { finding } from '../report/samples.js';
import { describePolicy } from './describe-policy.js';
import { errorOf } from './loopback.js';
import { attachmentJson, LATER } from './objects.js';

const options = { sendBy: Infinity };
let folder: string;
let plane: ControlPlane;
let admin: KubeClient;

const transportOf = (role: Role) => createTransport(async () => plane.access(role));
const writer = createCluster(transportOf('writer'), awsNaming);
const problemsOf = async (...args: Parameters<typeof kubernetesProbe>) =>
  (await kubernetesProbe(...args)()).filter(({ status }) => status !== 'pass');

async function createPod(name: string) {
  const spec = {
    nodeName: 'node-a',
    containers: [{ name: 'db', image: 'db' }],
    tolerations: [{ operator: 'Exists' }],
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
  };
  await admin.send('POST', '/api/v1/namespaces/default/pods', { metadata: { name }, spec });
  return (await writer.getPod('default', name))!;
}

/** The node controller edits the Node too, so a write may lose a race. */
function retaint(change: (node: Node) => Taint[]) {
  return until('a write of taints', async () => {
    const node = (await writer.getNode('node-a'))!;
    return writer
      .setTaints(node, change(node), options)
      .catch((error) => !isServiceError(error, 'conflict') && error);
  });
}

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'unstick-api-'));
  plane = await startRealPlane(folder);
  admin = new KubeClient(plane.access('admin'));
  await applyShippedRbac(admin);
  await applyShippedPolicy(admin, plane);
  const taints = [{ key: 'theirs', value: 'x', effect: 'NoExecute', timeAdded: LATER }];
  await admin.send('POST', '/api/v1/nodes', { metadata: { name: 'node-a' }, spec: { taints } });
  await until(
    'the roles to take effect',
    async () => (await problemsOf(transportOf('writer'), 'auto')).length === 0,
  );
});

afterAll(async () => {
  admin?.close();
  await plane?.stop();
  await rm(folder, { recursive: true, force: true });
});

it('leaves no taint behind a health check, and finds that the reader can write nothing', async () => {
  expect((await writer.getNode('node-a'))!.taints.filter(isOurTaint)).toEqual([]);
  expect(await problemsOf(transportOf('reader'), 'observe')).toEqual([]);
  expect((await problemsOf(transportOf('reader'), 'auto')).map(({ status }) => status)).toEqual([
    ...Array(5).fill('fail'),
    'warn',
  ]);
  const reader = createCluster(transportOf('reader'), awsNaming);
  const error = await errorOf(reader.deletePod(await createPod('kept'), options));
  expect(error).toMatchObject({ kind: 'denied', suggestion: expect.stringContaining('writer.yaml') });
});

it('knows each kind of absent object, and a wrong path is not one', async () => {
  const answers = await Promise.all([
    writer.getNode('no'),
    writer.getLease('no'),
    writer.getPod('no-such-namespace', 'no'),
    writer.getClaim('default', 'no'),
    writer.getVolume('no'),
    writer.getAttachment('no'),
    writer.getSlots('no'),
  ]);
  expect(answers).toEqual([...Array(6).fill(undefined), []]);
  const access = plane.access('admin');
  const astray = createCluster(
    createTransport(async () => ({ ...access, server: `${access.server}/wrong` })),
    awsNaming,
  );
  expect((await errorOf(astray.getNode('node-a'))).kind).toBe('unavailable');
});

it('pages and filters lists', async () => {
  await Promise.all(['page-1', 'page-2', 'page-3'].map(createPod));
  const pages = [];
  for await (const page of readPages(transportOf('reader'), { resource: RESOURCES.pods }, { pageSize: 2 }))
    pages.push(page);
  expect(pages.length).toBeGreaterThan(1);
  expect(await writer.listPods({ node: 'node-a', pendingOnly: true })).toHaveLength(pages.flat().length);
  expect(await writer.listPods({ node: 'node-a,status.phase=Pending' })).toEqual([]);
});

it('adds and removes a taint, keeps the others whole, and loses to a newer or another Node', async () => {
  const stale = (await writer.getNode('node-a'))!;
  const ours = { ...OUT_OF_SERVICE_TAINT, addedAt: Date.parse(LATER) };
  expect(await retaint(({ taints }) => [...taints, ours])).toEqual({
    requestId: expect.any(String),
    resourceVersion: expect.any(String),
  });
  const tainted = (await writer.getNode('node-a'))!;
  expect(tainted.taints).toContainEqual(ours);
  expect(tainted.taints).toContainEqual({
    key: 'theirs',
    value: 'x',
    effect: 'NoExecute',
    addedAt: Date.parse(LATER),
  });
  expect((await errorOf(writer.setTaints(stale, [], options))).kind).toBe('conflict');
  expect((await errorOf(writer.setTaints({ ...tainted, uid: 'other' }, [], options))).kind).toBe('conflict');
  await retaint(({ taints }) => taints.filter((taint) => !isOurTaint(taint)));
  expect((await writer.getNode('node-a'))!.taints).not.toContainEqual(ours);
});

it("ages a Lease by the server's record of its last renewal, although the node's clock is minutes behind", async () => {
  const lease = { name: 'slow-clock', namespace: LEASE_NAMESPACE };
  const behind = 300_000;
  const renewal = () => ({ renewTime: new Date(Date.now() - behind).toISOString().replace('Z', '000Z') });
  await admin.create(KINDS.lease, { metadata: lease, spec: renewal() });
  const created = (await writer.getLease(lease.name))!;
  // The server's times have whole seconds.
  await sleep(1100);
  const sentAt = Date.now();
  await admin.patch(KINDS.lease, lease, { spec: renewal() });
  const answeredAt = Date.now();

  const renewed = (await writer.getLease(lease.name))!;
  expect(renewed.renewedAt).toBeLessThanOrEqual(answeredAt - behind);
  expect(renewed.storedAt).toBeGreaterThan(created.storedAt!);
  expect(lastRenewalOf(renewed)).toBeGreaterThanOrEqual(sentAt);
  expect(lastRenewalOf(renewed)).toBeLessThanOrEqual(answeredAt + TIMESTAMP_SLACK);

  // Someone else's later change is no sign of the kubelet's life.
  await sleep(1100);
  const label = { metadata: { labels: { team: 'db' } } };
  await admin.send('PATCH', `${pathOf(KINDS.lease, lease)}?fieldManager=labeller`, label);
  expect(await writer.listLeases()).toEqual([renewed]);
});

it('deletes a pod at once, and never its replacement', async () => {
  const pod = await createPod('db-0');
  expect((await errorOf(writer.deletePod({ ...pod, resourceVersion: '1' }, options))).kind).toBe('conflict');
  await writer.deletePod(pod, options);
  expect((await errorOf(writer.deletePod(pod, options))).kind).toBe('not-found');
  const replacement = await createPod('db-0');
  const impostor = { ...pod, resourceVersion: replacement.resourceVersion };
  expect((await errorOf(writer.deletePod(impostor, options))).kind).toBe('conflict');
  expect(await writer.getPod('default', 'db-0')).toMatchObject({ uid: replacement.uid, terminating: false });
});

it('touches and deletes an attachment, and leaves its finalizer and annotations', async () => {
  const annotations = { 'csi.alpha.kubernetes.io/node-id': 'i-0123456789abcdef0' };
  const metadata = { name: 'csi-1', annotations, finalizers: ['external-attacher/ebs-csi-aws-com'] };
  await admin.send('POST', '/apis/storage.k8s.io/v1/volumeattachments', {
    metadata,
    spec: attachmentJson().spec,
  });
  const before = (await writer.getAttachment('csi-1'))!;
  await writer.touchAttachment(before, options);
  expect((await errorOf(writer.deleteAttachment(before, options))).kind).toBe('conflict');
  await writer.deleteAttachment((await writer.getAttachment('csi-1'))!, options);
  expect(await writer.getAttachment('csi-1')).toMatchObject({ vm: before.vm, deletedAt: expect.any(Number) });
});

it("dates the end of an attach by the server's record of the attacher's write", async () => {
  const attachment = await admin.create(KINDS.attachment, {
    metadata: { name: 'csi-slow' },
    spec: attachmentJson().spec,
  });
  // The server's times have whole seconds.
  await sleep(1100);
  await admin.patchStatus(KINDS.attachment, attachment, { attached: true });

  const { attached, createdAt, changedAt } = (await writer.getAttachment('csi-slow'))!;
  expect(attached).toBe(true);
  expect(changedAt).toBeGreaterThan(createdAt);
});

it('records an Event once, where kubectl describe looks for it', async () => {
  const { namespace, name, uid } = await createPod('told');
  const pods = [{ namespace, name, uid, role: 'holding' as const, status: 'Running' }];
  const sent = notification({ findings: [finding({ pods, claim: undefined })] });
  const notifier = createEventNotifier(transportOf('writer'));
  await notifier.notify(sent);
  await notifier.notify(sent);
  const { items } = await admin.send('GET', `/api/v1/events?fieldSelector=involvedObject.uid=${uid}`);
  expect(items).toMatchObject([{ reason: 'UnstickActing' }]);
});

describePolicy(() => plane);

it("admits the drill's pod at the restricted Pod Security level, and removes all of its workload", async () => {
  const transport = transportOf('admin');
  const shape = {
    namespace: 'drill',
    storageClass: 'any',
    size: '1Gi',
    image: 'busybox',
    preferred: ['node-a'],
  };
  await createNamespace(transport, 'drill');
  await createWorkload(transport, shape);
  await until('its pod', () => writer.getPod('drill', POD));
  const lax = {
    metadata: { name: 'lax', namespace: 'drill' },
    spec: { containers: [{ name: 'a', image: 'a' }] },
  };
  await expect(admin.create(KINDS.pod, lax)).rejects.toThrow('violates PodSecurity "restricted');

  await deleteNamespace(transport, (await readNamespace(transport, 'drill'))!);
  await until('the namespace to go', async () => !(await readNamespace(transport, 'drill')), 200_000);
  expect(await writer.getClaim('drill', CLAIM)).toBeUndefined();
}, 300_000);

it('takes a ValidatingAdmissionPolicy for a denial, and the health check sees it beforehand', async () => {
  const root = '/apis/admissionregistration.k8s.io/v1';
  const metadata = { name: 'no-taints' };
  const resourceRules = [
    { apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['nodes'] },
  ];
  const expression = `!has(object.spec.taints) || object.spec.taints.all(t, t.key != '${OUT_OF_SERVICE_TAINT.key}')`;
  await admin.send('POST', `${root}/validatingadmissionpolicies`, {
    metadata,
    spec: { matchConstraints: { resourceRules }, validations: [{ expression }] },
  });
  await admin.send('POST', `${root}/validatingadmissionpolicybindings`, {
    metadata,
    spec: { policyName: metadata.name, validationActions: ['Deny'] },
  });
  const problem = await until('the policy to take effect', async () =>
    (await problemsOf(transportOf('writer'), 'auto')).find(({ detail }) => detail.includes('no-taints')),
  );
  expect(problem).toMatchObject({ status: 'warn', suggestion: expect.stringContaining('admission') });
  expect(await retaint(({ taints }) => [...taints, OUT_OF_SERVICE_TAINT])).toMatchObject({ kind: 'denied' });
});
