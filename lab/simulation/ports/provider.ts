import * as z from 'zod';
import type { ParsedEvent } from '../../../shared/engine/queue/messages.js';
import { ServiceError } from '../../../shared/core/model/errors.js';
import { isCloudDisk, type CloudDisk, type Millis, type Vm } from '../../../shared/core/model/resources.js';
import type { Provider, Reading, Receipt, Wanted, WriteOptions } from '../../../shared/engine/ports.js';
import { nimbusNaming } from '../naming.js';
import { isGone, type Machine } from '../world/machine.js';
import type { World } from '../world/world.js';
import type { CallName } from './faults.js';
import type { Network } from './network.js';
import type { Invocation } from './invocation.js';
import type { Write } from './write.js';

export const RATE_LIMIT = { burst: 60, perSecond: 1 };

const eventSchema = z.object({
  key: z.object({ kind: z.enum(['vm', 'disk', 'group']), id: z.string() }),
  at: z.number(),
  wentOff: z.boolean().optional(),
});

/** Nimbus' events are already triggers. */
function parseEvent(json: unknown): ParsedEvent {
  const event = eventSchema.safeParse(json);
  return event.success ? { triggers: [event.data] } : { ignored: 'not a Nimbus event' };
}

function diskRecords(world: World, vms: readonly Vm[], lag: Millis): CloudDisk[] {
  return world.workloads.flatMap(({ refs, trait }) =>
    refs
      .filter(({ disk }) => isCloudDisk(disk))
      .map(({ disk: id }) => ({
        id,
        shared: trait === 'shared-disk',
        providerManaged: false,
        osDisk: false,
        createdByDriver: true,
        frozen: false,
        attachedAt: world.fleet.attachedAt(id, lag),
        holders: vms.flatMap((vm) =>
          vm.disks.filter(({ disk }) => disk === id).map(({ state }) => ({ vm: vm.id, state })),
        ),
      })),
  );
}

function failure<Item>(error: unknown, ids: readonly (string | undefined)[]): Reading<Item> {
  if (!(error instanceof ServiceError)) throw error;
  return { found: [], failed: ids.map((id) => ({ id, error })) };
}

/** The machine that a write reaches. Only a cloud that reuses ids takes preconditions. */
function admitted(world: World, vm: Vm, force = false): Machine {
  const machine = world.fleet.byId(vm.id);
  if (!machine || isGone(machine.power)) throw new ServiceError('not-found', `${vm.id} does not exist`);
  const present = world.fleet.read(vm.id);
  if (vm.instanceUid !== undefined && vm.instanceUid !== present.instanceUid) {
    throw new ServiceError('conflict', `${vm.id} is another VM by now`);
  }
  if (vm.revision !== undefined && vm.revision !== present.revision) {
    throw new ServiceError('conflict', `${vm.id} has changed`);
  }
  if (machine.operation && !force)
    throw new ServiceError('conflict', `${vm.id} has an operation in progress`);
  return machine;
}

export function simulatedProvider(
  world: World,
  network: Network,
  current: () => Invocation,
  onShown: (vm: Vm) => void = () => {},
): Required<Omit<Provider, 'bulk'>> {
  const { fleet, clock } = world;
  const noted = (invocation: Invocation, vms: Vm[]): Vm[] => {
    for (const vm of vms) {
      const stale = vm.power !== fleet.read(vm.id).power;
      const hadNode = fleet.machines.some((machine) => machine.id === vm.id && world.nodeOf(machine));
      invocation.vms.set(vm.id, { vm, at: clock.now(), stale, hadNode });
      onShown(vm);
    }
    return vms;
  };
  const read = <Result>(
    name: CallName,
    about: readonly Wanted[],
    serve: (invocation: Invocation) => Result,
  ): Promise<Result> => {
    const invocation = current();
    return network.call(invocation, name, about.map(({ id }) => id).join(' '), () => {
      invocation.cloudLag = Math.max(invocation.cloudLag, network.cloudLag);
      return serve(invocation);
    });
  };
  const write = (
    name: CallName,
    what: Write,
    options: WriteOptions,
    admit: () => () => void,
  ): Promise<Receipt> => network.write(current(), name, what, options, admit);

  return {
    naming: nimbusNaming(world.scene.ids),
    rateLimit: RATE_LIMIT,
    cost: () => 1,
    parseEvent,

    readVms: (wanted) =>
      read('cloud.readVms', wanted, (invocation): Reading<Vm> => {
        const found = wanted.map(({ id }) => fleet.read(id, network.cloudLag));
        return { found: noted(invocation, found), failed: [] };
      }).catch((error: unknown) =>
        failure(
          error,
          wanted.map(({ id }) => id),
        ),
      ),

    readDisks: (wanted) =>
      read('cloud.readDisks', wanted, (): Reading<CloudDisk> => {
        const all = diskRecords(world, fleet.readAll(network.cloudLag), network.cloudLag);
        return { found: all.filter((disk) => wanted.some(({ id }) => id === disk.id)), failed: [] };
      }).catch((error: unknown) =>
        failure(
          error,
          wanted.map(({ id }) => id),
        ),
      ),

    listGroup: (group) =>
      read('cloud.listGroup', [{ id: group }], (invocation) => {
        invocation.reads.note(clock.now(), 'group');
        return noted(
          invocation,
          fleet.readAll(network.cloudLag).filter(({ groups }) => groups.includes(group)),
        );
      }),

    inventory: () =>
      read('cloud.inventory', [], (invocation): Awaited<ReturnType<Required<Provider>['inventory']>> => {
        const vms = noted(invocation, fleet.readAll(network.cloudLag));
        return {
          vms: { found: vms, failed: [] },
          disks: { found: diskRecords(world, vms, network.cloudLag), failed: [] },
        };
      }).catch((error: unknown) => ({
        vms: failure<Vm>(error, [undefined]),
        disks: failure<CloudDisk>(error, [undefined]),
      })),

    readRepair: ({ id }) =>
      read('cloud.readRepair', [{ id }], () =>
        fleet.byId(id)?.repairSince === undefined ? undefined : 'Nimbus is moving it to another host',
      ),

    readSnapshot: (id) => read('cloud.readSnapshot', [{ id }], () => world.snapshots.read(id)),

    snapshot: async (disk, name, options) => ({
      ...(await write(
        'cloud.snapshot',
        { action: 'snapshot', name: disk.id },
        options,
        () => () => world.snapshots.begin(name, disk.id),
      )),
      snapshot: name,
    }),

    detach: (vm, disks, options) =>
      write('cloud.detach', { action: options.force ? 'force-detach' : 'detach', vm, disks }, options, () => {
        const machine = admitted(world, vm);
        const held = disks.filter((disk) => machine.disks.has(disk));
        if (held.length === 0)
          throw new ServiceError('conflict', `${vm.id} does not have ${disks.join(', ')}`);
        const isHung = held.some((disk) => machine.disks.get(disk) === 'detaching');
        if (isHung && !options.force)
          throw new ServiceError('conflict', `A detach from ${vm.id} is under way`);
        return () => fleet.detach(machine, held);
      }),

    powerOff: (vm, options) =>
      write('cloud.powerOff', { action: 'power-off', vm }, options, () => {
        const machine = admitted(world, vm, true);
        return () => fleet.stop(machine, 'off');
      }),

    reapply: (vm, options) =>
      write('cloud.reapply', { action: 'reapply', vm }, options, () => {
        const machine = admitted(world, vm);
        return () => fleet.reapply(machine);
      }),
  };
}
