import type { Finding } from '../../../shared/core/schemas/finding.js';
import type { Millis } from '../../../shared/core/model/resources.js';
import type { Plan } from '../../../shared/core/schemas/plan.js';
import type { Invocation } from '../ports/invocation.js';
import type { Write } from '../ports/write.js';
import { isGone, type Machine } from '../world/machine.js';
import type { World } from '../world/world.js';
import type { Subject } from './subject.js';

const LIFETIME: Millis = 31 * 60_000;

export type Approved = Finding & { escalated: boolean; confirmedAt: Millis };

interface Pinned {
  finding: Finding;
  machines: (Machine | undefined)[];
  /** The uids of the VolumeAttachments whose deletion it lists. */
  attachments: string[];
}

type Given = Pinned & { at: Millis; escalated: boolean };

/** The plans that a person has said yes to, each tied to the very VMs that it was shown for. */
export class Approvals {
  readonly #shown = new Map<string, { plan: Plan; findings: Pinned[] }>();
  readonly #given: Given[] = [];
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  /** Call when a plan is shown. */
  offer(plan: Plan): Plan {
    const { fleet, attachments } = this.#world;
    const findings = plan.findings.map((finding) => ({
      finding,
      machines: finding.vms.map((vm) => {
        const instanceUid = finding.places.find(({ cloud }) => cloud.vm === vm)?.cloud.incarnation;
        return fleet.machines.find((machine) => machine.instanceUid === instanceUid) ?? fleet.byId(vm);
      }),
      attachments: finding.steps
        .filter(({ action }) => action === 'delete-attachment')
        .flatMap(({ target }) => attachments.get(target)?.uid ?? []),
    }));
    this.#shown.set(plan.id, { plan, findings });
    return plan;
  }

  confirm(planId: string): void {
    const shown = this.#shown.get(planId);
    const at = this.#world.clock.now();
    if (!shown || at > Date.parse(shown.plan.expiresAt)) return;
    this.#given.push(...shown.findings.map((entry) => ({ ...entry, at, escalated: shown.plan.escalated })));
  }

  /** The approved findings that concern this subject's VM, as the one that the invocation read. */
  covering({ vm }: Subject, invocation: Invocation): Approved[] {
    const { fleet } = this.#world;
    const reading = invocation.vms.get(vm);
    const machine =
      fleet.machines.find(({ instanceUid }) => instanceUid === reading?.vm.instanceUid) ??
      fleet.machines.findLast(({ id, createdAt }) => id === vm && createdAt <= (reading?.at ?? Infinity));
    // A read of "gone" cannot tell apart the VMs that have had the id.
    const isIt = (shown: Machine | undefined): boolean =>
      shown === machine || (reading?.vm.power === 'gone' && shown?.id === vm);
    return this.#inForce()
      .filter(({ machines }) => machines.some(isIt))
      .map(({ finding, escalated, at }) => ({ ...finding, escalated, confirmedAt: at }));
  }

  /**
   * A deleted VM's VolumeAttachment stays under the node name, where it is shown in the plan for the next VM
   * of that name. So `covering` does not find the approval of its deletion.
   */
  listsLeftover(write: Write, { guest }: Subject): boolean {
    if (write.action !== 'delete-attachment' || !isGone(guest.power)) return false;
    return this.#inForce().some(({ attachments }) => attachments.includes(write.attachment.uid));
  }

  #inForce(): Given[] {
    const since = this.#world.clock.now() - LIFETIME;
    return this.#given.filter(({ at }) => at >= since);
  }
}
