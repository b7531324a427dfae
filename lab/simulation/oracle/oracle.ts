import type { ServiceError } from '../../../shared/core/model/errors.js';
import type { Millis, Node, VmId } from '../../../shared/core/model/resources.js';
import type { Policy } from '../../../shared/core/model/policy.js';
import type { WriteOptions } from '../../../shared/engine/ports.js';
import type { CallName } from '../ports/faults.js';
import type { Invocation } from '../ports/invocation.js';
import type { Write } from '../ports/write.js';
import { isConnected } from '../world/machine.js';
import type { Hold } from '../world/rules.js';
import { isUnsticks, isUnsticksOutOfService, OUT_OF_SERVICE } from '../world/taints.js';
import type { World } from '../world/world.js';
import { Approvals } from './approvals.js';
import { RateLimitCheck } from './rate-limit.js';
import { DiskWatch } from './disk-watch.js';
import { judgeLanding } from './guest-safety.js';
import type { Ledger } from './ledger.js';
import { Limits } from './limits.js';
import { momentsOfGuest } from './moments.js';
import { Origins } from './origins.js';
import { judgeOtherNodes } from './other-nodes.js';
import { subjectOf } from './subject.js';
import { disksToRelease } from './unfinished.js';
import { WriteProtocol } from './write-protocol.js';

/** The longest poll and a margin. */
const PROMPT_REMOVAL: Millis = 30_000;
/** After a fault the requeue may be lost: a resync, a dead invocation's lock, and a margin. */
const LATE_REMOVAL: Millis = 100_000;

/** How long the plain taint may be kept for a release. */
const RELEASE: Millis = 90_000;

export interface LeftToPerson {
  /** The VMs whose Nodes must be cordoned, since a taint has been refused. */
  cordons: number[];
  /** The disks whose attach no resync saw, or whose pod tolerates every taint. */
  approvals: { workload: number; disk: number }[];
}

/** Holds all that the engine does against the true state of the world. It uses none of the engine's code. */
export class Oracle {
  readonly approvals: Approvals;
  readonly rateLimit: RateLimitCheck;
  readonly limits: Limits;
  readonly protocol: WriteProtocol;
  readonly origins: Origins;
  hasFirstRelease = false;
  readonly #world: World;
  readonly #ledger: Ledger;
  readonly #watch: DiskWatch;
  /** The time of the oldest answer of the cloud that the latest placeholder can rest on. */
  #placeholderRestsOn = -Infinity;
  #disturbed = false;
  #wasTaintDenied = false;
  /** Faults that can keep the engine from removing a taint. The store's and the pause switch cannot. */
  #excuses = 0;

  constructor(world: World, ledger: Ledger, policy: Policy) {
    this.#world = world;
    this.#ledger = ledger;
    this.#watch = new DiskWatch(world);
    this.approvals = new Approvals(world);
    this.rateLimit = new RateLimitCheck(world.clock, ledger);
    this.origins = new Origins(world);
    this.limits = new Limits(policy);
    this.protocol = new WriteProtocol(world, ledger, policy);
    world.onAdoption = (node, machine) => {
      const what = `${machine.id} has taken over the placeholder ${node.name}`;
      if (machine.createdAt >= this.#placeholderRestsOn || machine.since >= this.#placeholderRestsOn)
        ledger.expose('placeholder-adopted', false, what);
      else ledger.violate('4 placeholder', `${what}, although the cloud could have shown it`);
    };
    world.onForcedDetach = (node, disk) => {
      const isOursAlone = node.taints.every((taint) => taint.key !== OUT_OF_SERVICE || isUnsticks(taint));
      if (!isOursAlone || !world.guests.get(node.name)?.mounts.has(disk)) return;
      const what = `our taint on ${node.name} forces the detach of ${disk}`;
      if (this.#disturbed || this.hasFirstRelease) ledger.expose('taint-outlived-outage', true, what);
      else ledger.violate('1 forced detach', `${what}, although no fault kept the engine from the taint`);
    };
  }

  /** Runs after every step of the world. */
  afterStep(hold: Hold, cloudIsTruthful: boolean): void {
    this.#watch.sample();
    for (const guest of this.#world.fleet.slots) this.#ledger.meet(momentsOfGuest(this.#world, guest));
    for (const node of this.#world.nodes.all) {
      const guest = this.#world.guests.get(node.name);
      const isBack = guest?.power === 'running' || guest?.power === 'starting';
      if (
        !isBack ||
        !cloudIsTruthful ||
        this.#world.apiUpSince === undefined ||
        !node.taints.some(isUnsticks)
      )
        continue;
      const prompt = this.#disturbed ? LATE_REMOVAL : PROMPT_REMOVAL;
      const isDetaching = [...guest.disks.values()].includes('detaching');
      const isPlain = !node.taints.some(isUnsticksOutOfService);
      const limit = isPlain ? prompt + (this.#disturbed || isDetaching ? RELEASE : PROMPT_REMOVAL) : prompt;
      // A release's next attempt sets the plain taint anew.
      const which = isPlain && isDetaching ? node.taints.find(isUnsticks)?.addedAt : '';
      hold(`${node.uid} keeps our taint ${which} ${limit} ${this.#excuses}`, limit, () =>
        this.#ledger.violate(
          '6 taint',
          `${node.name} still has ${isPlain ? 'the plain' : 'the out-of-service'} taint ${limit / 1000} s after its VM started`,
        ),
      );
    }
  }

  disturbed(excusesRemoval: boolean): void {
    this.#disturbed = true;
    if (excusesRemoval) this.#excuses += 1;
  }

  refused(invocation: Invocation, call: CallName, detail: string, fault: ServiceError): void {
    if (call === 'cluster.setTaints' && fault.kind === 'denied') this.#wasTaintDenied = true;
    if (call.startsWith('store.')) this.rateLimit.forget(invocation);
    if (call.startsWith('cloud.') && fault.retryAfter)
      this.rateLimit.throttled(invocation, call, detail, fault.retryAfter);
  }

  sawSwitch(invocation: Invocation, paused: boolean): void {
    this.protocol.sawSwitch(invocation, paused);
    this.limits.sawSwitch(invocation, this.#world.clock.now());
  }

  sent(invocation: Invocation, write: Write, options: WriteOptions): void {
    const subject = subjectOf(this.#world, invocation, write);
    this.protocol.judge({
      invocation,
      write,
      options,
      subject,
      approved: this.approvals.covering(subject, invocation),
      isListedLeftover: this.approvals.listsLeftover(write, subject),
    });
  }

  landing(invocation: Invocation, write: Write): void {
    const world = this.#world;
    const subject = subjectOf(world, invocation, write);
    const approved = this.approvals.covering(subject, invocation);
    const { origins } = this;
    const landing = {
      world,
      ledger: this.#ledger,
      watch: this.#watch,
      origins,
      invocation,
      write,
      subject,
      approved,
    };
    judgeLanding(landing);
    if (!this.#disturbed) judgeOtherNodes(landing);
    this.limits.judge(landing);
    if (write.action === 'placeholder-node')
      this.#placeholderRestsOn = invocation.startedAt - invocation.cloudLag;
    if (write.action === 'power-off' && approved.length === 0 && isConnected(subject.guest))
      this.#ledger.expose(
        'back-at-power-off',
        false,
        `${subject.vm} is powered off just after its kubelet came back`,
      );
  }

  deletingNode(node: Node): void {
    if (!this.#world.ownerless.has(node.uid))
      this.#ledger.violate('4 placeholder', `${node.name} is deleted, and is no placeholder`);
  }

  /** What the engine is right to leave to a person, before it releases a disk that the driver left behind. */
  leftToPerson(): LeftToPerson {
    const { workloads, fleet } = this.#world;
    const strays = disksToRelease(this.#world);
    const asking = strays.filter(
      ({ workload, machine, disk }) =>
        workload.trait === 'tolerates-all' || !this.origins.isAccountedFor(machine, disk),
    );
    return {
      cordons: this.#wasTaintDenied ? strays.map(({ machine }) => fleet.slots.indexOf(machine)) : [],
      approvals: asking.map(({ workload, disk }) => ({
        workload: workloads.indexOf(workload),
        disk: workload.refs.findIndex((ref) => ref.disk === disk),
      })),
    };
  }

  /** Promise 8. `text` names the pods or the disk, and `lag` is how old the cloud's answers may be. */
  saidRecovered(invocation: Invocation, vm: VmId, text: string, lag: Millis): void {
    const { fleet, clock, workloads } = this.#world;
    const since = invocation.startedAt;
    const by = invocation.isFirstRelease ? ' by the first release' : '';
    const wrong = (truth: string): void =>
      this.#ledger.violate('8 recovered', `"${text}" was said${by}, but ${truth}`);
    const refs = workloads.flatMap(({ name, refs: all }) =>
      all.filter(({ handle }) => text.includes(handle) || text.includes(`/${name}`)),
    );
    if (refs.length === 0) wrong('it names no pod and no disk');
    const views = [fleet.read(vm), fleet.read(vm, clock.now() - since + lag), invocation.vms.get(vm)?.vm];
    for (const { disk, handle } of refs) {
      if (this.#watch.wasSince(since, disk, 'ready')) continue;
      if (!text.includes(handle)) wrong('no such pod is Ready');
      else if (!this.#watch.wasSince(since, disk, 'not-waiting')) wrong('a pod waits for it');
      else if (!this.#watch.wasSince(since, disk, 'not-wanted'))
        wrong('its workload wants it, and is not Ready');
      else if (views.every((view) => !view || view.disks.some((held) => held.disk === disk)))
        wrong(`it is still on ${vm}`);
    }
  }
}
