import { describe, expect, it } from 'vitest';
import { lastRenewalOf } from '../../shared/core/state/lease.js';
import { awsNaming } from '../../shared/providers/aws/naming.js';
import { createCluster } from '../../shared/kubernetes/cluster.js';
import { decodeAttachment, decodeNode, decodePod } from '../../shared/kubernetes/decode.js';
import { listRaw } from '../../shared/kubernetes/pages.js';
import { errorOf, serveApi, type Responder } from './loopback.js';
import { attachmentJson, LATER, leaseJson, listJson, nodeJson, podJson, statusJson } from './objects.js';

async function clusterThat(respond: Responder) {
  const served = await serveApi(respond);
  return { ...served, cluster: createCluster(served.transport, awsNaming) };
}

const named = (name: string) => nodeJson({ metadata: { name } });
const namesOf = (items: { name: string }[]) => items.map(({ name }) => name);
const absent = (kind: string, name: string) => ({
  status: 404,
  json: statusJson(404, 'NotFound', 'not found', { kind, name }),
});
const EXPIRED = {
  status: 410,
  json: { ...statusJson(410, 'Expired', 'too old'), metadata: { continue: 'mixed' } },
};

describe('a list', () => {
  it('follows every page, empty ones too, and allows no stale answer', async () => {
    const pages: Record<string, object> = {
      first: listJson([named('a')], 'x+/='),
      'x+/=': listJson([], 'y'),
      y: listJson([named('b')], ''),
    };
    const { cluster, requests } = await clusterThat(({ query }) => ({
      json: pages[query.continue ?? 'first'],
    }));
    expect(namesOf(await cluster.listNodes())).toEqual(['a', 'b']);
    expect(requests[0]!.query).toEqual({ limit: '100' });
  });

  it('starts again from the top when its token expires, and keeps nothing of the first try', async () => {
    const replies = [{ json: listJson([named('deleted')], 'x') }, EXPIRED, { json: listJson([named('a')]) }];
    const { cluster, requests } = await clusterThat(() => replies.shift());
    expect(namesOf(await cluster.listNodes())).toEqual(['a']);
    expect(requests.map(({ query }) => query.continue)).toEqual([undefined, 'x', undefined]);
  });

  it.each([
    ['keeps expiring', EXPIRED],
    ['fails on a later page', { status: 500, json: {} }],
    ['goes round in a circle', { json: listJson([], 'x') }],
    ['holds a malformed object', { json: listJson([{ metadata: {} }]) }],
    ['is not a list', { json: { kind: 'Status' } }],
    ['is not found', absent('nodes', '')],
  ])('that %s is an error, not a short list', async (_, second) => {
    const { cluster } = await clusterThat(({ query }) =>
      query.continue ? second : { json: listJson([named('a')], 'x') },
    );
    expect((await errorOf(cluster.listNodes())).kind).toBe('unavailable');
  });

  it('of pods is filtered by the server', async () => {
    const { cluster, requests } = await clusterThat(() => ({ json: listJson([podJson()]) }));
    await cluster.listPods({ node: 'a,b=c', pendingOnly: true });
    await cluster.listPods({ namespace: 'shop' });
    expect(requests.map(({ path, query }) => [path, query.fieldSelector])).toEqual([
      ['/api/v1/pods', String.raw`spec.nodeName=a\,b\=c,status.phase=Pending`],
      ['/api/v1/namespaces/shop/pods', undefined],
    ]);
  });

  it('of Leases reads kube-node-lease only', async () => {
    const { cluster, requests } = await clusterThat(() => ({ json: listJson([leaseJson()]) }));
    expect(await cluster.listLeases()).toMatchObject([{ node: 'node-a' }]);
    expect(requests[0]!.path).toBe('/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases');
  });
});

describe('a raw list', () => {
  it('gives each item its kind, and fetches no page that is not asked for', async () => {
    const { transport, requests } = await serveApi(() => ({ json: listJson([attachmentJson()], 'x') }));
    const first = await listRaw(transport, 'attachments')[Symbol.asyncIterator]().next();
    expect(first.value).toEqual({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'VolumeAttachment',
      ...attachmentJson(),
    });
    expect(requests).toHaveLength(1);
  });

  it('fails when its token expires, so as not to mix two views', async () => {
    const { transport } = await serveApi(({ query }) =>
      query.continue ? EXPIRED : { json: listJson([], 'x') },
    );
    const error = await errorOf(listRaw(transport, 'nodes')[Symbol.asyncIterator]().next());
    expect(error).toMatchObject({ kind: 'unavailable', suggestion: 'Run the command again.' });
  });
});

describe('a get', () => {
  it('gives nothing for an object that the API server says is absent', async () => {
    const { cluster } = await clusterThat(({ path }) => absent(path.split('/').at(-2)!, 'a'));
    expect(await cluster.getPod('shop', 'a')).toBeUndefined();
    expect(await cluster.getSlots('a')).toEqual([]);
  });

  it.each([
    ["a proxy's", { status: 404, raw: '404 page not found' }],
    ["an unknown route's", { status: 404, json: statusJson(404, 'NotFound', 'no such resource', {}) }],
    ["another object's", absent('pods', 'other')],
    ["another kind's", absent('clusters', 'db-0')],
  ])('does not take %s 404 for absence', async (_, reply) => {
    const { cluster } = await clusterThat(() => reply);
    expect((await errorOf(cluster.getPod('shop', 'db-0'))).kind).toBe('unavailable');
  });

  it.each(['', '.', '..', 'a/proxy', 'a%2Fproxy', '\ud800'])(
    'asks nothing about the impossible name "%s"',
    async (name) => {
      const { cluster, requests } = await clusterThat(() => ({ json: nodeJson() }));
      expect(await cluster.getNode(name)).toBeUndefined();
      expect(await cluster.listPods({ namespace: name })).toEqual([]);
      expect(requests).toEqual([]);
    },
  );

  it('keeps a name inside its path segment', async () => {
    const { cluster, requests } = await clusterThat(() => ({ json: nodeJson() }));
    await cluster.getNode('a?watch=1#b');
    expect(requests).toMatchObject([{ path: '/api/v1/nodes/a%3Fwatch%3D1%23b' }]);
  });
});

describe('a write', () => {
  const writeOptions = { sendBy: Infinity };
  const node = decodeNode(
    nodeJson({ spec: { taints: [{ key: 'down', effect: 'NoExecute', timeAdded: LATER }] } }),
    awsNaming,
  );
  const pod = decodePod(podJson(), awsNaming);
  const attachment = decodeAttachment(attachmentJson(), awsNaming);
  const pin = (name: string) => ({ uid: `uid-${name}`, resourceVersion: '7' });
  const accepting = () => clusterThat(() => ({ json: {}, headers: { 'audit-id': 'a-1' } }));

  it('of taints is pinned, and keeps the fields of those that stay', async () => {
    const { cluster, requests } = await accepting();
    const ours = { key: 'out', value: 'unstick', effect: 'NoSchedule' };
    expect(await cluster.setTaints(node, [...node.taints, ours], writeOptions)).toEqual({ requestId: 'a-1' });
    expect(requests[0]).toMatchObject({
      method: 'PATCH',
      headers: { 'content-type': 'application/merge-patch+json' },
    });
    expect(requests[0]!.body).toEqual({
      metadata: pin('node-a'),
      spec: { taints: [{ key: 'down', effect: 'NoExecute', timeAdded: LATER }, ours] },
    });
  });

  it('deletes that very pod with no grace, and that very attachment', async () => {
    const { cluster, requests } = await accepting();
    await cluster.deletePod(pod, writeOptions);
    await cluster.deleteAttachment(attachment, writeOptions);
    const options = { apiVersion: 'v1', kind: 'DeleteOptions' };
    expect(requests.map(({ method, path, body }) => [method, path, body])).toEqual([
      [
        'DELETE',
        '/api/v1/namespaces/shop/pods/db-0',
        { ...options, preconditions: pin('db-0'), gracePeriodSeconds: 0 },
      ],
      [
        'DELETE',
        '/apis/storage.k8s.io/v1/volumeattachments/csi-1',
        { ...options, preconditions: pin('csi-1') },
      ],
    ]);
  });

  it('touches one annotation of that very attachment', async () => {
    const { cluster, requests } = await accepting();
    await cluster.touchAttachment(attachment, writeOptions);
    expect(requests[0]!.body).toEqual({
      metadata: { ...pin('csi-1'), annotations: { 'unstick/retry-at': expect.any(String) } },
    });
  });

  it('is not sent late, or with a precondition missing', async () => {
    const { cluster, requests } = await accepting();
    const late = { sendBy: Date.now() - 1 };
    const errors = await Promise.all(
      [
        cluster.setTaints(node, [], late),
        cluster.deletePod(pod, late),
        cluster.deleteAttachment(attachment, late),
        cluster.touchAttachment(attachment, late),
        cluster.deletePod({ ...pod, uid: '' }, writeOptions),
        cluster.setTaints({ ...node, resourceVersion: '' }, [], writeOptions),
      ].map(errorOf),
    );
    expect(errors.map(({ kind }) => kind)).toEqual([...Array(4).fill('too-late'), 'rejected', 'rejected']);
    expect(requests).toEqual([]);
  });

  it('to an object that has gone is not-found', async () => {
    const { cluster } = await clusterThat(() => absent('pods', 'db-0'));
    expect((await errorOf(cluster.deletePod(pod, writeOptions))).kind).toBe('not-found');
  });
});

describe("a Lease's last renewal", () => {
  const iso = (time: number) => new Date(time - (time % 1000)).toISOString();

  it('is not dated back by a server that keeps the time of the first write', async () => {
    const renewTime = iso(Date.now());
    const time = iso(Date.now() - 3_600_000);
    const managedFields = [{ manager: 'kubelet', time, fieldsV1: { 'f:spec': { 'f:renewTime': {} } } }];
    const { cluster } = await clusterThat(() => ({
      json: leaseJson({ metadata: { managedFields }, spec: { renewTime } }),
    }));
    expect(lastRenewalOf((await cluster.getLease('node-a'))!)).toBe(Date.parse(renewTime));
  });

  it.each([
    ["the node's clock is slow", -300_000, 0],
    ["the API server's clock is slow too", -300_000, -120_000],
    ["the API server's clock is fast", 0, 120_000],
  ])('is dated by our own clock when %s', async (_, nodeAhead, serverAhead) => {
    const renewed = Date.now() - 5000;
    const managedFields = [
      { manager: 'kubelet', time: iso(renewed + serverAhead), fieldsV1: { 'f:spec': { 'f:renewTime': {} } } },
      { manager: 'kubectl-label', time: iso(Date.now() + 3_600_000), fieldsV1: { 'f:metadata': {} } },
    ];
    const { cluster } = await clusterThat(() => ({
      json: leaseJson({ metadata: { managedFields }, spec: { renewTime: iso(renewed + nodeAhead) } }),
      headers: { date: new Date(Date.now() + serverAhead).toUTCString() },
    }));
    const asked = Date.now();
    const lease = await cluster.getLease('node-a');
    expect(Math.abs(lastRenewalOf(lease!) - renewed)).toBeLessThanOrEqual(2000 + Date.now() - asked);
  });
});

it.each([-120_000, 120_000])(
  "dates a VolumeAttachment's last change by our own clock when the API server's is %i ms ahead",
  async (serverAhead) => {
    const changed = Date.now() - 5000;
    const managedFields = [{ time: new Date(changed + serverAhead).toISOString() }];
    const { cluster } = await clusterThat(() => ({
      json: attachmentJson({ metadata: { managedFields } }),
      headers: { date: new Date(Date.now() + serverAhead).toUTCString() },
    }));
    const asked = Date.now();
    const { changedAt } = (await cluster.getAttachment('csi-1'))!;
    expect(Math.abs(changedAt! - changed)).toBeLessThanOrEqual(2000 + Date.now() - asked);
  },
);
