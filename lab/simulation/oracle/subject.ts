import type { DiskId, VmId } from '../../../shared/core/model/resources.js';
import type { Invocation } from '../ports/invocation.js';
import { targetOf, type Write } from '../ports/write.js';
import { isDown, type Machine } from '../world/machine.js';
import { isUnsticksOutOfService } from '../world/taints.js';
import type { World } from '../world/world.js';

/** What a write bears on, in truth. */
export interface Subject {
  /** The VM that the written object names. */
  vm: VmId;
  /** The guest behind that object now, which is another one if a name or an id has been reused. */
  guest: Machine;
  node: string | undefined;
  disks: readonly DiskId[];
  /** It is a taint on some other node, which the fail-over of this VM sets to keep its pods away. */
  isElsewhere?: true;
}

/** The VM that a Node names. A Node that was not read is not thereby absent. */
function namedBy(world: World, { nodeVms }: Invocation, name: string): VmId | undefined {
  return nodeVms.has(name) ? nodeVms.get(name) : world.nodes.get(name)?.vm;
}

/** With no Node to go by, the node name in a pod or a VolumeAttachment may stand for any VM that has had it. */
function readWithName(world: World, invocation: Invocation, name: string): VmId | undefined {
  const read = world.fleet.machines.filter(({ id, node }) => node === name && invocation.vms.has(id));
  // A later VM that never registered, and was read as dead, has had no part in those records.
  const hasPart = ({ id }: Machine): boolean =>
    id === world.guests.get(name)?.id || !isDown(invocation.vms.get(id)?.vm.power ?? 'running');
  return (read.findLast(hasPart) ?? read.at(-1))?.id;
}

/** The VMs whose plans have this write. */
function plannersOf({ plans }: Invocation, write: Write): VmId[] {
  return [...plans].flatMap(([vm, steps]) =>
    steps.some(([action, target]) => action === write.action && target === targetOf(write)) ? [vm] : [],
  );
}

export function subjectOf(world: World, invocation: Invocation, write: Write): Subject {
  if (write.action === 'snapshot') return onVm(world, plannersOf(invocation, write)[0], [write.name]);
  if (write.action === 'taint-node' && !write.taints.some(isUnsticksOutOfService)) {
    const other = plannersOf(invocation, write).find((vm) => vm !== write.node.vm);
    if (other !== undefined) return { ...onVm(world, other, []), isElsewhere: true };
  }
  if ('vm' in write) return onVm(world, write.vm.id, 'disks' in write ? write.disks : []);
  if ('attachment' in write) {
    const request = world.requests.get(write.attachment.uid);
    const subject = onVm(world, request?.vm, request ? [request.ref.disk] : []);
    const { vm, node } = write.attachment;
    const isNamed =
      vm !== undefined || namedBy(world, invocation, node) !== undefined || invocation.vms.has(subject.vm);
    return isNamed ? subject : { ...subject, vm: readWithName(world, invocation, node) ?? subject.vm };
  }
  const name = ('pod' in write ? write.pod.node : targetOf(write)) ?? '';
  const registered = world.guests.get(name);
  const vm = namedBy(world, invocation, name) ?? readWithName(world, invocation, name) ?? registered?.id;
  const pods = 'pod' in write ? [write.pod] : world.pods.all.filter((pod) => pod.node === name);
  // Under a taint Kubernetes also detaches, at once, what it has there for pods that are gone.
  const believed = 'name' in write ? [...world.beliefs.values()].filter(({ node }) => node === name) : [];
  const attached = 'node' in write ? (world.nodes.get(name)?.attached ?? []) : believed.map(({ ref }) => ref);
  const refs = [...pods.flatMap((pod) => world.workloadOf(pod).refs), ...attached];
  const subject = onVm(world, vm, [...new Set(refs.map(({ disk }) => disk))]);
  return registered && registered.id !== vm ? { ...subject, guest: registered } : subject;
}

function onVm(world: World, vm: VmId | undefined, disks: readonly DiskId[]): Subject {
  const guest = world.fleet.byId(vm);
  if (!guest) throw new Error(`A write concerns ${vm ?? 'no VM'}, which never existed`);
  return { vm: guest.id, guest, node: guest.node, disks };
}
