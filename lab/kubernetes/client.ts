import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import type { ClusterAccess } from '../world/lab-cloud.js';
import { ApiError } from './api-error.js';
import { pathOf, type KubeObject, type ObjectName, type Resource } from './resources.js';

const objectSchema = z.looseObject({});
const failureSchema = z.object({ reason: z.string().default(''), message: z.string() });
const listSchema = z.object({
  metadata: z.object({ resourceVersion: z.string() }),
  items: z.array(objectSchema),
});

export interface NewObject {
  metadata: ObjectName & Record<string, unknown>;
  [field: string]: unknown;
}

/** The lab's own client. It shares no code with the product's, so that it checks it independently. */
export class KubeClient {
  readonly #access: ClusterAccess;
  readonly #agent: Agent;
  #closed = false;

  constructor(access: ClusterAccess) {
    this.#access = access;
    this.#agent = new Agent({ ca: access.ca, keepAlive: true, maxSockets: 32 });
  }

  async get<T extends KubeObject>(kind: Resource<T>, name: ObjectName): Promise<T> {
    return kind.read(await this.send('GET', pathOf(kind, name)));
  }

  async list<T extends KubeObject>(
    kind: Resource<T>,
    namespace?: string,
  ): Promise<{ items: T[]; resourceVersion: string }> {
    const { items, metadata } = listSchema.parse(await this.send('GET', pathOf(kind, { namespace })));
    return { items: items.map((item) => kind.read(item)), ...metadata };
  }

  async create<T extends KubeObject>(kind: Resource<T>, object: NewObject): Promise<T> {
    const path = pathOf(kind, { namespace: object.metadata.namespace });
    return kind.read(
      await this.send('POST', path, { apiVersion: kind.apiVersion, kind: kind.kind, ...object }),
    );
  }

  async patch<T extends KubeObject>(kind: Resource<T>, name: ObjectName, patch: object): Promise<T> {
    return kind.read(await this.send('PATCH', pathOf(kind, name), patch));
  }

  /** Conditional on the UID, since pods and attachments reuse names. */
  async patchStatus<T extends KubeObject>(
    kind: Resource<T>,
    { metadata }: T,
    status: object,
    preconditions: { resourceVersion?: string } = {},
  ): Promise<T> {
    const patch = { metadata: { uid: metadata.uid, ...preconditions }, status };
    return kind.read(await this.send('PATCH', `${pathOf(kind, metadata)}/status`, patch));
  }

  async delete(
    kind: Resource,
    target: ObjectName & { uid?: string },
    gracePeriodSeconds?: number,
  ): Promise<void> {
    await this.send('DELETE', pathOf(kind, target), {
      gracePeriodSeconds,
      preconditions: { uid: target.uid },
    });
  }

  async send(method: string, path: string, body?: object): Promise<Record<string, unknown>> {
    return objectSchema.parse(JSON.parse(await text(await this.open(method, path, body))));
  }

  /** Gives the response as a stream, and throws an `ApiError` unless it is a success. */
  async open(method: string, path: string, body?: object): Promise<IncomingMessage> {
    if (this.#closed) throw new Error('The client is closed');
    const payload = body ? JSON.stringify(body) : '';
    const headers = {
      authorization: `Bearer ${this.#access.token}`,
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
      'content-length': Buffer.byteLength(payload),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(this.#access.server + path, { method, headers, agent: this.#agent }, resolve)
        .on('error', reject)
        .end(payload);
    });
    const code = response.statusCode ?? 500;
    if (code < 300) return response;
    const answer = await text(response);
    const { reason, message } = answer.startsWith('{')
      ? failureSchema.parse(JSON.parse(answer))
      : { reason: '', message: answer };
    throw new ApiError(code, reason, `${method} ${path}: ${code} ${message}`);
  }

  close(): void {
    this.#closed = true;
    this.#agent.destroy();
  }
}
