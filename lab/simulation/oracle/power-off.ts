import type { Policy } from '../../../shared/core/model/policy.js';
import type { Millis, Node } from '../../../shared/core/model/resources.js';
import type { Invocation } from '../ports/invocation.js';
import { TO_BE_DELETED } from '../world/taints.js';
import { isReplaceable } from '../world/workload.js';
import type { World } from '../world/world.js';
import type { Subject } from './subject.js';

/** A list of the Nodes may be shared with an earlier reconcile of the same instance. */
const SHARED_LIST: Millis = 2000;
/** Late by any node's clock. */
const LONG_SILENT: Millis = 45_000;

/** The rule of an automatic power-off that this one breaks, going by what was true when it was checked. */
export function brokenRuleOf(
  world: World,
  policy: Policy,
  invocation: Invocation,
  subject: Subject,
): string | undefined {
  const { autoPowerOffAfter: wait, allowVmActions, mode } = policy;
  const { vm, guest, node: name = '' } = subject;
  if (wait === undefined || !allowVmActions || mode !== 'auto') return 'it is not turned on';
  const node = invocation.nodes.get(name);
  if (node?.vm !== vm || node.ready) return 'its Node was not read as NotReady';
  if (node.taints.some(({ key }) => key === TO_BE_DELETED)) return 'an autoscaler was deleting it';
  if ((guest.repairSince ?? Infinity) < (invocation.vms.get(vm)?.at ?? 0))
    return 'the cloud was repairing it';
  const renewedAt = (invocation.leases.get(name) ?? Infinity) - world.scene.clockSkew;
  if (!(invocation.reads.last('lease', name) - renewedAt >= wait))
    return 'its Lease had not been silent for long enough';

  const listedAt = invocation.reads.last('pods', name);
  const pods = world.pods.all.filter((pod) => pod.node === name && pod.scheduledAt < listedAt);
  if (pods.some(({ optedOut }) => optedOut)) return 'a pod on it had opted out';
  const isWorthIt = world.workloads.some(
    (workload) =>
      isReplaceable(workload) && workload.refs.some(({ disk }) => invocation.podDisks.get(name)?.has(disk)),
  );
  if (!isWorthIt) return 'no pod with a disk would have moved';

  const before = invocation.startedAt - SHARED_LIST;
  const wasSilent = (other: Node): boolean =>
    before - (world.lastRenewal(other.name) ?? before) > LONG_SILENT;
  const others = world.nodes.all.filter((other) => other.name !== name && !other.placeholder);
  return others.filter(wasSilent).length * 5 > others.length + 1 ? 'many other nodes were silent' : undefined;
}
