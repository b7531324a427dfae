// From Kubernetes' JSON, as the API or kubectl gives it, to the model. No result refers to its input.
import * as z from 'zod';
import {
  membersOf,
  namingOf,
  vmOfNode,
  zoneLabelOf,
  type ProviderNaming,
} from '../core/model/provider-naming.js';
import type { Evidence, EvidenceKind } from '../core/model/evidence.js';
import type { DiskRef } from '../core/model/resources.js';
import { decodeEvent } from './decode-event.js';
import { decodeJob, jobPodOf } from './decode-job.js';
import { IN_TREE_PLUGINS } from './in-tree-plugins.js';
import { csiDisk, diskOfUniqueName, inTreeDisk, pluginDisk, type Labels } from './disk-names.js';
import { LEASE_NAMESPACE, type ClusterKind } from './resources.js';
import {
  HOSTNAME_LABEL,
  IGNORE_KEY,
  MIGRATED_ANNOTATION,
  MIRROR_ANNOTATION,
  NODE_ID_ANNOTATION,
  PLACEHOLDER_LABEL,
  labelsOf,
  malformed,
  parseObject,
  type NodeSelector,
  type Parsed,
} from './schemas.js';

/** The model's type for each kind. */
export type Model = { [Kind in EvidenceKind]: Evidence[Kind][number] };

/** A list, since a Lease or an Event may give nothing. */
export const DECODERS: { [Kind in ClusterKind]: (json: unknown, naming: ProviderNaming) => Model[Kind][] } = {
  nodes: (json, naming) => [decodeNode(json, naming)],
  pods: (json, naming) => [decodePod(json, naming)],
  claims: (json) => [decodeClaim(json)],
  volumes: (json, naming) => [decodeVolume(json, naming)],
  attachments: (json, naming) => [decodeAttachment(json, naming)],
  leases: (json) => [decodeLease(json) ?? []].flat(),
  slots: (json) => [decodeCsiNode(json)],
  events: decodeEvent,
  jobs: (json) => [decodeJob(json)],
};

export function decodeNode(json: unknown, naming: ProviderNaming): Model['nodes'] {
  const { metadata, spec, status } = parseObject('nodes', json);
  const labels = metadata.labels ?? {};
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  // A kubelet that takes it over gives it a providerID, or reports it Ready.
  const isPlaceholder = labels[PLACEHOLDER_LABEL] === 'true' && !spec?.providerID && ready?.status !== 'True';
  const identity = {
    name: metadata.name,
    providerId: spec?.providerID || undefined,
    systemUuid: status?.nodeInfo?.systemUUID || undefined,
  };
  const vm = isPlaceholder ? undefined : vmOfNode(naming, identity);
  const own = vm === undefined ? naming : namingOf(naming, vm);
  const providerManaged = own.isProviderManaged(labels);
  return {
    name: metadata.name,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    vm: providerManaged && own.hidesManagedVms ? undefined : vm,
    ready: ready?.status === 'True',
    readySince: ready?.lastTransitionTime ?? metadata.creationTimestamp ?? 0,
    zone: labels[zoneLabelOf(own)] ?? labels['failure-domain.beta.kubernetes.io/zone'],
    labels,
    taints: spec?.taints ?? [],
    inUse: (status?.volumesInUse ?? []).flatMap((name) => diskOfUniqueName(name, naming) ?? []),
    attached: (status?.volumesAttached ?? []).flatMap(({ name }) => diskOfUniqueName(name, naming) ?? []),
    optedOut: isOptedOut(metadata),
    providerManaged,
    ...(typeof metadata.deletionTimestamp === 'number' && { deleting: true }),
    ...(isPlaceholder && { placeholder: true }),
  };
}

export function decodePod(json: unknown, naming: ProviderNaming): Model['pods'] {
  const pod = parseObject('pods', json);
  const { metadata, spec, status } = pod;
  const controller = controllerOf(metadata);
  const [scheduled, ready] = ['PodScheduled', 'Ready'].map((wanted) =>
    status?.conditions?.find(({ type }) => type === wanted),
  );
  const claims: Model['pods']['claims'] = [];
  const inlineDisks: DiskRef[] = [];
  const volumeNames: Model['pods']['volumeNames'] = [];
  // An inline `csi:` volume is left out: the kubelet mounts it with no attach.
  for (const [index, volume] of (spec.volumes ?? []).entries()) {
    const { name, persistentVolumeClaim, ephemeral } = volume;
    const claim = persistentVolumeClaim?.claimName ?? (ephemeral ? `${metadata.name}-${name}` : undefined);
    const ref = claim ? undefined : inTreeSource(volume, naming, ['pods', json, `spec.volumes[${index}]`]);
    if (claim) claims.push({ name: claim, ephemeral: !persistentVolumeClaim });
    if (ref) inlineDisks.push(ref);
    if (claim || ref) volumeNames.push({ name, claim, disk: ref?.disk });
  }
  return {
    name: metadata.name,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    namespace: metadata.namespace,
    node: spec.nodeName || undefined,
    phase: phaseOf(status?.phase || 'Pending'),
    ready: ready?.status === 'True',
    readySince: ready?.lastTransitionTime ?? undefined,
    terminating: typeof metadata.deletionTimestamp === 'number',
    deletedAt: metadata.deletionTimestamp ?? undefined,
    finalizers: metadata.finalizers ?? undefined,
    ...progressOf(status),
    scheduledAt:
      (scheduled?.status === 'True' ? scheduled.lastTransitionTime : null) ?? metadata.creationTimestamp ?? 0,
    schedulerMessage: spec.nodeName ? undefined : scheduled?.message || scheduled?.reason || undefined,
    unschedulableSince:
      scheduled?.status === 'False' && scheduled.reason === 'Unschedulable'
        ? (scheduled.lastTransitionTime ?? metadata.creationTimestamp ?? 0)
        : undefined,
    controller,
    ...(controller?.kind === 'Job' && { inJob: jobPodOf(pod) }),
    pinned:
      typeof metadata.annotations?.[MIRROR_ANNOTATION] === 'string' ||
      typeof spec.nodeSelector?.[HOSTNAME_LABEL] === 'string' ||
      allowsOneNode(spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution),
    ...(volumeNames.length > 0 && { ...placementOf(spec), ...labelsOf(json) }),
    tolerations: (spec.tolerations ?? []).map(({ key, operator, value, effect, tolerationSeconds }) => ({
      key: key || undefined,
      value: operator === 'Exists' ? undefined : (value ?? ''),
      effect: effect || undefined,
      seconds: tolerationSeconds ?? undefined,
    })),
    claims,
    inlineDisks,
    volumeNames: volumeNames.length > 0 ? volumeNames : undefined,
    optedOut: isOptedOut(metadata),
  };
}

export function decodeClaim(json: unknown): Model['claims'] {
  const { metadata, spec } = parseObject('claims', json);
  return {
    namespace: metadata.namespace,
    name: metadata.name,
    uid: metadata.uid,
    ...labelsOf(json),
    volume: spec.volumeName || undefined,
    optedOut: isOptedOut(metadata),
  };
}

export function decodeVolume(json: unknown, naming: ProviderNaming): Model['volumes'] {
  const { metadata, spec } = parseObject('volumes', json);
  const { namespace, name } = spec.claimRef ?? {};
  const modes = spec.accessModes ?? [];
  const [manyWrite, manyRead] = [modes.includes('ReadWriteMany'), modes.includes('ReadOnlyMany')];
  return {
    name: metadata.name,
    ref: diskOfSpec(spec, naming, ['volumes', json, 'spec'], metadata.labels ?? {}),
    claim: namespace && name ? { namespace, name } : undefined,
    multiNode: manyWrite || manyRead,
    ...(manyRead && !manyWrite && modes.includes('ReadWriteOnce') && { oneWriter: true }),
    rawBlock: spec.volumeMode === 'Block',
    pinned: allowsOneNode(spec.nodeAffinity?.required, DRIVERS_NODE_LABEL),
    nodeAffinity: termsOf(spec.nodeAffinity?.required),
    optedOut: isOptedOut(metadata),
  };
}

export function decodeAttachment(json: unknown, naming: ProviderNaming): Model['attachments'] {
  const { metadata, spec, status } = parseObject('attachments', json);
  const nodeId = metadata.annotations?.[NODE_ID_ANNOTATION];
  const inline = spec.source.inlineVolumeSpec;
  const location: Location = ['attachments', json, 'spec.source.inlineVolumeSpec'];
  const changes = metadata.managedFields?.flatMap(({ time }) => time ?? []);
  return {
    name: metadata.name,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    node: spec.nodeName,
    vm: nodeId ? naming.vmOfDriverNodeId(nodeId) : undefined,
    driver: spec.attacher,
    volume: spec.source.persistentVolumeName || undefined,
    inlineDisk: inline ? diskOfSpec(inline, naming, location) : undefined,
    attached: status?.attached ?? false,
    createdAt: metadata.creationTimestamp ?? 0,
    ...(changes?.length && { changedAt: Math.max(...changes) }),
    deletedAt: metadata.deletionTimestamp ?? undefined,
    attachError: status?.attachError?.message || undefined,
    detachError: status?.detachError?.message || undefined,
  };
}

/** Undefined for a Lease that is no kubelet's, or that was never renewed. */
export function decodeLease(json: unknown): Model['leases'] | undefined {
  const { metadata, spec } = parseObject('leases', json);
  if (metadata.namespace !== LEASE_NAMESPACE || typeof spec?.renewTime !== 'number') return undefined;
  const stored = metadata.managedFields?.flatMap(({ time, fieldsV1 }) =>
    fieldsV1?.['f:spec']?.['f:renewTime'] ? (time ?? []) : [],
  );
  return {
    node: metadata.name,
    renewedAt: spec.renewTime,
    ...(stored?.length && { storedAt: Math.max(...stored) }),
  };
}

export function decodeCsiNode(json: unknown): Model['slots'] {
  const { metadata, spec } = parseObject('slots', json);
  return {
    node: metadata.name,
    drivers: (spec.drivers ?? []).map(({ name, allocatable }) => ({
      name,
      slots: allocatable?.count ?? undefined,
    })),
    migrates: Boolean(metadata.annotations?.[MIGRATED_ANNOTATION]),
  };
}

// Whoever wrote "True" meant to opt out, and the safe reading is to leave the object alone.
function isOptedOut({ labels, annotations }: Parsed['volumes']['metadata']): boolean {
  return [labels?.[IGNORE_KEY], annotations?.[IGNORE_KEY]].some(
    (mark) => mark === true || (typeof mark === 'string' && mark.trim().toLowerCase() === 'true'),
  );
}

/** The kubelet mounts a pod's volumes before it makes the sandbox, pulls an image or starts a container. */
function progressOf(status: Parsed['pods']['status']): Pick<Model['pods'], 'mounted' | 'waitingFor'> {
  const states = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].flatMap(
    ({ state }) => state ?? [],
  );
  const waiting = states
    .flatMap((state) => state.waiting ?? [])
    .find(({ reason }) => reason && reason !== 'ContainerCreating' && reason !== 'PodInitializing');
  const waitingFor = waiting && [waiting.reason, waiting.message].filter(Boolean).join(': ');
  const hasSandbox = status?.conditions?.find(({ type }) => type === 'PodReadyToStartContainers')?.status;
  if (hasSandbox === 'True' || waiting || states.some(({ running }) => running))
    return { mounted: true, waitingFor };
  // After a reboot, a pod keeps its address and its ended containers. One on the host's network has an address at once.
  const hasBegun =
    states.some(({ terminated }) => terminated) || (status?.podIP && status.podIP !== status.hostIP);
  return { mounted: (hasBegun && status?.phase === 'Pending' && hasSandbox === undefined) || undefined };
}

function placementOf({ nodeSelector, affinity, priority }: Parsed['pods']['spec']): Partial<Model['pods']> {
  return {
    nodeSelector: nodeSelector ?? undefined,
    nodeAffinity: termsOf(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution),
    priority: priority ?? undefined,
  };
}

/** An empty term matches no node, and is left out. */
function termsOf(selector: NodeSelector): Model['volumes']['nodeAffinity'] {
  return selector?.nodeSelectorTerms
    ?.map(({ matchExpressions, matchFields }) =>
      [...(matchExpressions ?? []), ...(matchFields ?? [])].map((one) => ({
        ...one,
        values: one.values ?? [],
      })),
    )
    .filter((term) => term.length > 0);
}

function phaseOf(phase: string): Model['pods']['phase'] {
  if (phase === 'Succeeded' || phase === 'Failed') return 'finished';
  return phase === 'Pending' ? 'pending' : 'running';
}

function controllerOf({ ownerReferences, labels }: Parsed['pods']['metadata']): Model['pods']['controller'] {
  const owner = ownerReferences?.find(({ controller }) => controller);
  if (!owner) return undefined;
  const hash = labels?.['pod-template-hash'];
  if (owner.kind === 'ReplicaSet' && hash && owner.name.endsWith(`-${hash}`)) {
    return { kind: 'Deployment', name: owner.name.slice(0, -hash.length - 1) };
  }
  // Only a custom resource's group has a dot. Its kind alone can be anyone's, such as `Cluster` or `StatefulSet`.
  const group = /^([^/]+\.[^/]+)\//.exec(owner.apiVersion ?? '')?.[1];
  return { kind: owner.kind, name: owner.name, ...(group && { group }) };
}

/** Drivers of local volumes name the node by a label of their own, such as `topology.topolvm.io/node`. */
const DRIVERS_NODE_LABEL = /\/(?:hostname|node(?:-?name|-?id)?)$/i;

/** Terms are alternatives, so each must name the same one node. */
function allowsOneNode(selector: NodeSelector, byLabel?: RegExp): boolean {
  const named = (termsOf(selector) ?? []).map((requirements) => {
    const byName = requirements.filter(
      ({ key }) => key === HOSTNAME_LABEL || key === 'metadata.name' || byLabel?.test(key),
    );
    const single = byName.find(({ operator, values }) => operator === 'In' && new Set(values).size === 1);
    return single?.values[0];
  });
  return named[0] !== undefined && named.every((node) => node === named[0]);
}

/** Where a volume's source is, for the error about it. */
type Location = [kind: ClusterKind, object: unknown, path: string];

type VolumeSpec = Parsed['volumes']['spec'];

function diskOfSpec(
  spec: VolumeSpec,
  naming: ProviderNaming,
  at: Location,
  labels?: Labels,
): DiskRef | undefined {
  return spec.csi
    ? csiDisk(spec.csi.driver, spec.csi.volumeHandle, naming)
    : inTreeSource(spec, naming, at, labels);
}

const fieldsSchema = z.record(z.string(), z.unknown());

function inTreeSource(
  source: Record<string, unknown>,
  whole: ProviderNaming,
  [kind, object, path]: Location,
  labels?: Labels,
): DiskRef | undefined {
  const naming = membersOf(whole).find(({ inTree }) => inTree && source[inTree.field]) ?? whole;
  const { inTree } = naming;
  const other = IN_TREE_PLUGINS.find(({ field }) => source[field] && field !== inTree?.field);
  const handle = other?.handle.safeParse(source[other.field]).data;
  if (other && handle !== undefined) return pluginDisk(other, handle);
  if (!inTree || !source[inTree.field]) return undefined;
  const id = fieldsSchema.safeParse(source[inTree.field]).data?.[inTree.idField];
  if (typeof id === 'string' && id !== '') return inTreeDisk(id, naming, labels);
  // Skipping it would hide a user of the disk.
  throw malformed(kind, object, `${path}.${inTree.field}.${inTree.idField}`, 'expected the id of a disk');
}
