// The fields of Kubernetes objects that unstick reads. Go prints an unset field as null or leaves it out.
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { InputError } from '../core/model/errors.js';
import type { Taint } from '../core/model/resources.js';
import { printable, shortened } from '../core/describe/text.js';
import { RESOURCES, type ClusterKind } from './resources.js';

const text = z.string().nullish();
// Tidied files lack the fields that the server sets. They can be diagnosed, though not acted on.
const textOrEmpty = z.string().default('');
const nonEmpty = z.string().min(1);
const texts = z.array(z.string()).nullish();
const count = z.number().nullish();

// Date.parse alone would make a date of "5", and would read a time with no zone as local.
const time = z
  .string('expected a time')
  .regex(/^\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-]\d\d:\d\d)$/, 'expected a time')
  .transform(Date.parse)
  .pipe(z.number('expected a time'))
  .nullish();

type Nullish<Schema extends z.ZodType> = z.ZodOptional<z.ZodNullable<Schema>>;

function optional<Shape extends z.ZodRawShape>(shape: Shape): Nullish<z.ZodObject<Shape>> {
  return z.object(shape).nullish();
}

function listOf<Shape extends z.ZodRawShape>(shape: Shape): Nullish<z.ZodArray<z.ZodObject<Shape>>> {
  return z.array(z.object(shape)).nullish();
}

export const IGNORE_KEY = 'unstick/ignore';
export const PLACEHOLDER_LABEL = 'unstick/placeholder';
export const HOSTNAME_LABEL = 'kubernetes.io/hostname';
export const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';
export const MIGRATED_ANNOTATION = 'storage.alpha.kubernetes.io/migrated-plugins';
export const NODE_ID_ANNOTATION = 'csi.alpha.kubernetes.io/node-id';
export const INDEX_FAILURES_ANNOTATION = 'batch.kubernetes.io/job-index-failure-count';

// Naming the keys spares a copy of every label and annotation. Edited YAML may leave `true` unquoted.
const marks = { [IGNORE_KEY]: z.union([z.string(), z.boolean()]).nullish() };

/** CSI migration puts a PersistentVolume's zone into its handle. */
export const ZONE_LABELS = ['topology.kubernetes.io/zone', 'failure-domain.beta.kubernetes.io/zone'];
const volumeLabels = {
  ...Object.fromEntries(ZONE_LABELS.map((key) => [key, z.unknown().optional()])),
  ...marks,
};

const metadata = z.object({
  name: nonEmpty,
  uid: textOrEmpty,
  resourceVersion: textOrEmpty,
  creationTimestamp: time,
  deletionTimestamp: time,
  labels: optional(marks),
  annotations: optional(marks),
});

const conditions = listOf({
  type: z.string(),
  status: z.string(),
  lastTransitionTime: time,
  reason: text,
  message: text,
});

const requirements = listOf({ key: z.string(), operator: z.string(), values: texts });
const nodeSelector = optional({
  nodeSelectorTerms: listOf({ matchExpressions: requirements, matchFields: requirements }),
});

const taint = z
  .object({ key: nonEmpty, value: text, effect: nonEmpty, timeAdded: time })
  .transform(({ key, value, effect, timeAdded }): Taint => ({
    key,
    value: value || undefined,
    effect,
    addedAt: timeAdded ?? undefined,
  }));

// Volumes are loose, because only the provider's naming knows the field of its in-tree disks.
const podVolume = z.looseObject({
  name: nonEmpty,
  persistentVolumeClaim: optional({ claimName: nonEmpty }),
  ephemeral: optional({}),
});
const volumeSpec = z.looseObject({
  csi: optional({ driver: nonEmpty, volumeHandle: nonEmpty }),
  accessModes: texts,
  volumeMode: text,
  claimRef: optional({ namespace: text, name: text }),
  nodeAffinity: optional({ required: nodeSelector }),
});
const driverError = optional({ message: text });

const containers = listOf({
  name: text,
  state: optional({
    waiting: optional({ reason: text, message: text }),
    running: optional({}),
    terminated: optional({ exitCode: count }),
  }),
});
// Any program may write an Event, so an odd field is passed over rather than fail the scan.
const eventSubject = optional({ kind: text, uid: text }).catch(undefined);
const eventText = text.catch(undefined);
const eventTime = time.catch(undefined);

const SCHEMAS = {
  nodes: z.object({
    metadata: metadata.extend({ labels: z.record(z.string(), z.coerce.string()).nullish() }),
    spec: optional({ providerID: text, taints: z.array(taint).nullish() }),
    status: optional({
      conditions,
      nodeInfo: optional({ systemUUID: text }),
      volumesInUse: texts,
      volumesAttached: listOf({ name: z.string() }),
    }),
  }),
  pods: z.object({
    metadata: metadata.extend({
      namespace: nonEmpty,
      labels: optional({ ...marks, 'pod-template-hash': z.coerce.string().nullish() }),
      annotations: optional({
        ...marks,
        [MIRROR_ANNOTATION]: text,
        [INDEX_FAILURES_ANNOTATION]: z.coerce.string().nullish(),
      }),
      finalizers: texts,
      ownerReferences: listOf({
        apiVersion: text,
        kind: nonEmpty,
        name: nonEmpty,
        controller: z.boolean().nullish(),
      }),
    }),
    spec: z.object({
      nodeName: text,
      nodeSelector: z.record(z.string(), z.coerce.string()).nullish(),
      priority: count,
      affinity: optional({
        nodeAffinity: optional({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelector }),
      }),
      tolerations: listOf({ key: text, operator: text, value: text, effect: text, tolerationSeconds: count }),
      volumes: z.array(podVolume).nullish(),
    }),
    status: optional({
      phase: text,
      conditions,
      hostIP: text,
      podIP: text,
      initContainerStatuses: containers,
      containerStatuses: containers,
    }),
  }),
  claims: z.object({
    metadata: metadata.extend({ namespace: nonEmpty }),
    spec: z.object({ volumeName: text }),
  }),
  volumes: z.object({ metadata: metadata.extend({ labels: optional(volumeLabels) }), spec: volumeSpec }),
  attachments: z.object({
    metadata: metadata.extend({
      annotations: optional({ ...marks, [NODE_ID_ANNOTATION]: text }),
      // People redact these in saved files, and a diagnosis does not need them.
      managedFields: listOf({ time }).catch(undefined),
    }),
    spec: z.object({
      attacher: nonEmpty,
      nodeName: nonEmpty,
      source: z.object({ persistentVolumeName: text, inlineVolumeSpec: volumeSpec.nullish() }),
    }),
    status: optional({ attached: z.boolean().nullish(), attachError: driverError, detachError: driverError }),
  }),
  leases: z.object({
    metadata: z.object({
      name: nonEmpty,
      namespace: nonEmpty,
      managedFields: listOf({
        time,
        fieldsV1: optional({ 'f:spec': optional({ 'f:renewTime': z.object({}).nullish() }) }),
      }),
    }),
    spec: optional({ renewTime: time }),
  }),
  slots: z.object({
    metadata: z.object({ name: nonEmpty, annotations: optional({ [MIGRATED_ANNOTATION]: text }) }),
    spec: z.object({ drivers: listOf({ name: nonEmpty, allocatable: optional({ count }) }) }),
  }),
  events: z.object({
    metadata: optional({ name: eventText, namespace: eventText, creationTimestamp: eventTime }).catch(
      undefined,
    ),
    reason: eventText,
    involvedObject: eventSubject,
    regarding: eventSubject,
    message: eventText,
    note: eventText,
    series: optional({ lastObservedTime: eventTime }).catch(undefined),
    eventTime,
    firstTimestamp: eventTime,
    lastTimestamp: eventTime,
    deprecatedLastTimestamp: eventTime,
  }),
  jobs: z.object({
    metadata: z.object({ name: nonEmpty, namespace: nonEmpty, deletionTimestamp: time }),
    spec: optional({
      backoffLimit: count,
      backoffLimitPerIndex: count,
      maxFailedIndexes: count,
      completions: count,
      podReplacementPolicy: text,
      podFailurePolicy: optional({
        rules: listOf({
          action: nonEmpty,
          onExitCodes: optional({
            containerName: text,
            operator: nonEmpty,
            values: z.array(z.number()).nullish(),
          }),
          onPodConditions: listOf({ type: nonEmpty, status: text }),
        }),
      }),
    }),
    status: optional({
      conditions,
      failed: count,
      succeeded: count,
      failedIndexes: text,
      uncountedTerminatedPods: optional({ failed: texts, succeeded: texts }),
    }),
  }),
};

export type Parsed = { [Kind in ClusterKind]: z.infer<(typeof SCHEMAS)[Kind]> };
export type NodeSelector = z.infer<typeof nodeSelector>;

const namedSchema = z.object({ metadata: z.object({ name: nonEmpty, namespace: text.catch(undefined) }) });

export function malformed(kind: ClusterKind, json: unknown, field: string, problem: string): InputError {
  const named = namedSchema.safeParse(json).data?.metadata;
  const label = named ? [named.namespace, named.name].filter(Boolean).join('/') : 'with no name';
  const object = `${RESOURCES[kind].kind} ${shortened(label, 320)}`;
  return new InputError('invalid', printable(`${object} is malformed${field && ` at ${field}`}: ${problem}`));
}

export function parseObject<Kind extends ClusterKind>(kind: Kind, json: unknown): Parsed[Kind] {
  const schemas: { [Each in ClusterKind]: z.ZodType<Parsed[Each]> } = SCHEMAS;
  const result = schemas[kind].safeParse(json);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const problem = issue?.message.replace(/^Invalid input: /, '') ?? 'unreadable';
  throw malformed(kind, json, toDotPath(issue?.path ?? []), problem);
}

const labelled = z.object({
  metadata: z.object({ labels: z.record(z.string(), z.coerce.string()).nullish() }),
});

/** Apart from the kind's own schema, so that the many pods with no volume are spared the copy. */
export function labelsOf(json: unknown): { labels?: Record<string, string> } {
  const labels = labelled.safeParse(json).data?.metadata.labels;
  return labels && Object.keys(labels).length > 0 ? { labels } : {};
}
