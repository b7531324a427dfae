import type { ProviderNaming } from '../core/model/provider-naming.js';
import { asServiceError, InputError, isServiceError } from '../core/model/errors.js';
import type { Attachment, Millis, NodeLease } from '../core/model/resources.js';
import { TIMESTAMP_SLACK } from '../core/state/lease.js';
import type { Cluster } from '../engine/ports.js';
import { isAllowed } from './access-review.js';
import { DECODERS, type Model } from './decode.js';
import { attachmentName } from './disk-names.js';
import { throughEitherEventsApi } from './either-events-api.js';
import { describeCall, isMissingRight, unavailable, unreadableAnswer } from './errors.js';
import { readPages } from './pages.js';
import {
  canExist,
  fieldSelector,
  POD_STATUS,
  RESOURCES,
  type Call,
  type ClusterKind,
  type Resource,
} from './resources.js';
import type { Transport } from './transport.js';
import { workloadReads } from './workloads.js';
import { clusterWrites } from './writes.js';

const LIST_ATTEMPTS = 3;

export function createCluster(transport: Transport, naming: ProviderNaming): Cluster {
  function decode<Kind extends ClusterKind>(kind: Kind, call: Call, json: unknown): Model[Kind][] {
    try {
      return DECODERS[kind](json, naming);
    } catch (error) {
      throw error instanceof InputError ? unreadableAnswer(call, error.message) : error;
    }
  }

  async function get<Kind extends ClusterKind>(
    kind: Kind,
    name: string,
    namespace?: string,
    adjust?: (item: Model[Kind], date: string | undefined) => Model[Kind],
  ): Promise<Model[Kind][]> {
    const call: Call = { verb: 'get', resource: RESOURCES[kind], namespace, name };
    try {
      if (!canExist(call)) return [];
      const { json, date } = await transport.send(call);
      return decode(kind, call, json).map((item) => adjust?.(item, date) ?? item);
    } catch (error) {
      if (isServiceError(error, 'not-found')) return [];
      throw error;
    }
  }

  async function list<Kind extends ClusterKind>(
    kind: Kind,
    namespace?: string,
    selector?: string,
    { resource = RESOURCES[kind], keep }: { resource?: Resource; keep?: (item: Model[Kind]) => boolean } = {},
  ): Promise<Model[Kind][]> {
    const call: Call = { verb: 'list', resource, namespace };
    if (!canExist(call)) return [];
    for (let attempt = 1; attempt <= LIST_ATTEMPTS; attempt++) {
      const items: Model[Kind][] = [];
      try {
        for await (const page of readPages(transport, call, { fieldSelector: selector })) {
          for (const json of page)
            items.push(...decode(kind, call, json).filter((item) => keep?.(item) ?? true));
        }
        return items;
      } catch (error) {
        // The token that comes with a 410 would go on from a later view, so start from the top.
        if (!isServiceError(error, 'conflict')) throw error;
      }
    }
    const message = `Could not ${describeCall(call)}: the list kept expiring part of the way`;
    throw unavailable(message, 'Try again when the API server is less busy.');
  }

  return {
    listNodes: () => list('nodes'),
    async sampleNodes(labels, limit) {
      const call: Call = { verb: 'list', resource: RESOURCES.nodes };
      // The API server has checked that a label holds no character with a meaning in a selector.
      const labelSelector =
        Object.entries(labels)
          .map((label) => label.join('='))
          .join() || undefined;
      for await (const page of readPages(transport, call, { labelSelector, pageSize: limit }))
        return page.flatMap((json) => decode('nodes', call, json));
      return [];
    },
    getNode: async (name) => (await get('nodes', name))[0],
    listLeases: () => list('leases'),
    getLease: async (name) => (await get('leases', name, undefined, leaseByOurClock))[0],
    listPods({ node, namespace, pendingOnly }) {
      const phase = pendingOnly ? 'Pending' : undefined;
      return list('pods', namespace, fieldSelector({ 'spec.nodeName': node, 'status.phase': phase }));
    },
    listUnreadyPods: (namespace) =>
      list('pods', namespace, 'status.phase!=Pending', {
        keep: ({ claims, inlineDisks, terminating, ready, phase }) =>
          claims.length + inlineDisks.length > 0 && (terminating || (!ready && phase === 'running')),
      }),
    getPod: async (namespace, name) => (await get('pods', name, namespace))[0],
    listClaims: () => list('claims'),
    getClaim: async (namespace, name) => (await get('claims', name, namespace))[0],
    listVolumes: () => list('volumes'),
    getVolume: async (name) => (await get('volumes', name))[0],
    listAttachments: () => list('attachments'),
    getAttachment: async (name) => (await get('attachments', name, undefined, attachmentByOurClock))[0],
    attachmentName,
    getSlots: (name) => get('slots', name),
    listEvents: ({ namespace, podUid }) =>
      throughEitherEventsApi((resource, about) =>
        list('events', namespace, fieldSelector({ [`${about}.kind`]: 'Pod', [`${about}.uid`]: podUid }), {
          resource,
        }),
      ),
    async getJob(namespace, name) {
      try {
        return (await get('jobs', name, namespace))[0];
      } catch (error) {
        if (!isMissingRight(error, { verb: 'get', resource: RESOURCES.jobs, namespace, name })) throw error;
        const { message, suggestion } = asServiceError(error);
        return { missingRight: `${message}. ${suggestion}` };
      }
    },
    mayMarkPods: (namespace) => isAllowed(transport, { verb: 'patch', resource: POD_STATUS, namespace }),
    ...workloadReads(transport),
    ...clusterWrites(transport),
  };
}

/** How far the API server's clock is behind ours, which the answer's `Date` shows to the second. */
function serverLag(date: string | undefined): Millis {
  const behind = Date.now() - Date.parse(date ?? '');
  return Math.abs(behind) > TIMESTAMP_SLACK ? behind : 0;
}

function leaseByOurClock(lease: NodeLease, date: string | undefined): NodeLease {
  return lease.storedAt === undefined ? lease : { ...lease, storedAt: lease.storedAt + serverLag(date) };
}

function attachmentByOurClock(attachment: Attachment, date: string | undefined): Attachment {
  const lag = serverLag(date);
  const { createdAt, changedAt = createdAt } = attachment;
  return lag === 0 ? attachment : { ...attachment, changedAt: changedAt + lag };
}
