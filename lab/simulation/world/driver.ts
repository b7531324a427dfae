import {
  isCloudDisk,
  type Attachment,
  type DiskId,
  type Millis,
} from '../../../shared/core/model/resources.js';
import { holds, isGone, type Machine } from './machine.js';
import type { Hold } from './rules.js';
import type { World } from './world.js';

const BACKOFF: Millis = 120_000;

/** The CSI drivers' controllers. They never check for a mount. Only the cloud's own driver can be absent. */
export function drivers(world: World, hold: Hold): void {
  if (!world.isHostile) endHangs(world, hold);
  for (const attachment of world.attachments.all) {
    const request = world.requests.get(attachment.uid);
    if (!request || (!world.driverUp && isCloudDisk(request.ref.disk))) continue;
    const machine = world.fleet.byId(request.vm);
    if (attachment.deletedAt !== undefined) detach(world, hold, attachment, request.ref.disk, machine);
    else if (!attachment.attached) attach(world, hold, attachment, request, machine);
  }
}

function endHangs({ fleet }: World, hold: Hold): void {
  for (const machine of fleet.slots) {
    for (const [disk, state] of machine.disks) {
      if (state !== 'detaching' || machine.operation) continue;
      hold(`${disk} stops hanging`, 1000, () => fleet.detach(machine, [disk]));
    }
  }
}

function attach(
  world: World,
  hold: Hold,
  attachment: Attachment,
  request: { ref: { disk: DiskId }; retry: boolean },
  machine: Machine | undefined,
): void {
  const { disk } = request.ref;
  const { uid, attachError } = attachment;
  if (machine && (machine.disks.get(disk) === 'attached' || machine.networkDisks.has(disk))) {
    hold(`${uid} is done`, 300, () => {
      const changedAt = Math.floor(world.clock.now() / 1000) * 1000;
      world.attachments.update(attachment, { attached: true, attachError: undefined, changedAt });
    });
    return;
  }
  const obstacle = obstacleTo(world, disk, machine);
  if (obstacle) {
    request.retry = false;
    if (obstacle === attachError) return;
    hold(`${uid} fails`, 1000, () => world.attachments.update(attachment, { attachError: obstacle }));
  } else if (machine && !machine.operation && !holds(machine, disk)) {
    const delay = attachError === undefined || request.retry ? 500 : BACKOFF;
    hold(`${uid} begins after ${delay}`, delay, () => {
      if (isCloudDisk(disk)) world.fleet.attach(machine, disk);
      else machine.networkDisks.add(disk);
    });
  }
}

function obstacleTo(world: World, disk: DiskId, machine: Machine | undefined): string | undefined {
  if (!machine || isGone(machine.power)) return 'the VM does not exist';
  const other = world.fleet.machines.find((candidate) => candidate !== machine && candidate.disks.has(disk));
  if (other) return `${disk} is already attached to ${other.name}`;
  return machine.failed && isCloudDisk(disk) ? 'the VM is in a failed state' : undefined;
}

function detach(
  world: World,
  hold: Hold,
  attachment: Attachment,
  disk: DiskId,
  machine: Machine | undefined,
): void {
  const { uid } = attachment;
  const mishap = world.mishaps.get(disk);
  if (!machine || !holds(machine, disk) || (mishap === 'forgotten' && isCloudDisk(disk))) {
    hold(`${uid} is finalized`, 500, () => {
      if (mishap !== 'unmount-stuck') world.mishaps.delete(disk);
      world.attachments.remove(attachment);
    });
  } else if (!isCloudDisk(disk)) {
    hold(`${uid} is unmapped`, 2000, () => world.fleet.drop(machine, disk));
  } else if (machine.failed || mishap === 'never-begun') {
    if (attachment.detachError !== undefined) return;
    hold(`${uid} fails`, 1000, () =>
      world.attachments.update(attachment, { detachError: 'the update was refused' }),
    );
  } else if (!machine.operation && machine.disks.get(disk) === 'attached') {
    hold(`${uid} is detached`, 500, () => beginDetach(world, machine, disk));
  }
}

function beginDetach(world: World, machine: Machine, disk: DiskId): void {
  const mishap = world.mishaps.get(disk);
  if (mishap === 'hung') machine.disks.set(disk, 'detaching');
  else if (mishap === 'fails-vm') machine.failed = true;
  else return world.fleet.detach(machine, [disk]);
  world.mishaps.delete(disk);
  world.fleet.record(machine);
}
