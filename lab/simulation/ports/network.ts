import { ServiceError, messageOf } from '../../../shared/core/model/errors.js';
import type { Millis } from '../../../shared/core/model/resources.js';
import type { Receipt, WriteOptions } from '../../../shared/engine/ports.js';
import type { VirtualClock } from '../virtual-clock.js';
import { FaultScript, isRead, refusalFor, type CallFault, type CallName } from './faults.js';
import type { Invocation } from './invocation.js';
import { targetOf, type Write } from './write.js';

const DEADLINE: Millis = 10_000;
const DEFAULT_FREEZE: Millis = 90_000;

export interface NetworkObserver {
  /** A request has left the engine. */
  called(invocation: Invocation, call: CallName, detail: string): void;
  struck(invocation: Invocation, call: CallName, fault: CallFault): void;
  refused(invocation: Invocation, call: CallName, detail: string, fault: ServiceError): void;
  /** The invocation has crashed or frozen. */
  halted(invocation: Invocation): void;
  sent(invocation: Invocation, write: Write, options: WriteOptions): void;
  /** The write has met its preconditions. `apply` makes it take effect. */
  landed(invocation: Invocation, write: Write, apply: () => void): void;
}

/** Everything between the engine and the services: latency, scripted faults, crashes and freezes. */
export class Network {
  readonly faults = new FaultScript();
  storeDownUntil: Millis = 0;
  isApiServerDown: () => boolean = () => false;
  /** Until then, the cloud answers reads with what was true `lag` earlier. */
  staleness = { until: 0, lag: 0 };
  readonly #clock: VirtualClock;
  readonly #observer: NetworkObserver;
  #noise: number;
  #requests = 0;

  constructor(clock: VirtualClock, jitter: number, observer: NetworkObserver) {
    this.#clock = clock;
    this.#noise = jitter;
    this.#observer = observer;
  }

  get cloudLag(): Millis {
    return this.#clock.now() < this.staleness.until ? this.staleness.lag : 0;
  }

  call<Result>(
    invocation: Invocation,
    name: CallName,
    detail: string,
    serve: () => Result | Promise<Result>,
  ): Promise<Result> {
    return this.#carry(invocation, name, detail, serve);
  }

  /**
   * For a call that the recorded histories did not have. It takes no time and meets only the faults that name it,
   * so that every other call keeps its latency and its fault, and a seed its meaning.
   */
  callAside<Result>(
    invocation: Invocation,
    name: CallName,
    detail: string,
    serve: () => Result | Promise<Result>,
  ): Promise<Result> {
    return this.#carry(invocation, name, detail, serve, { aside: true });
  }

  /** `admit` checks the write's preconditions on arrival, and gives its effect. */
  write(
    invocation: Invocation,
    name: CallName,
    write: Write,
    options: WriteOptions,
    admit: () => () => void,
    versionAfter?: () => string | undefined,
  ): Promise<Receipt> {
    invocation.vmsBefore.set(write, new Map(invocation.vms));
    const send = (): void => {
      if (this.#clock.now() > options.sendBy)
        throw new ServiceError('too-late', `${name} was not sent in time`);
      invocation.sent.set(write, { at: this.#clock.now(), reads: invocation.reads.since(-Infinity) });
      this.#observer.sent(invocation, write, options);
    };
    const serve = (): Receipt => {
      this.#observer.landed(invocation, write, admit());
      return { requestId: `request-${++this.#requests}`, resourceVersion: versionAfter?.() };
    };
    return this.#carry(invocation, name, targetOf(write), serve, { send });
  }

  async #carry<Result>(
    invocation: Invocation,
    name: CallName,
    detail: string,
    serve: () => Result | Promise<Result>,
    { send, aside = false }: { send?: () => void; aside?: boolean } = {},
  ): Promise<Result> {
    const fault = invocation.crashed ? undefined : this.faults.take(name, send !== undefined, aside);
    const effect = fault?.effect;
    const haltsAfter = effect === 'crash-after' || effect === 'freeze-after';
    if (fault && !haltsAfter) this.#strike(invocation, name, fault);
    if (this.#isHalted(invocation)) await this.#thaw(invocation);
    try {
      send?.();
      this.#observer.called(invocation, name, detail);
      if (effect === 'time-out' || effect === 'slow') await this.#clock.sleep(DEADLINE - 1);
      else if (!aside) await this.#clock.sleep(this.#latency());
      const refusal = effect && refusalFor(effect, name, send !== undefined);
      if (refusal) throw refusal;
      if (name.startsWith('store.') && this.#clock.now() < this.storeDownUntil) {
        throw new ServiceError('unavailable', 'The store is down');
      }
      if (name.startsWith('cluster.') && this.isApiServerDown())
        throw new ServiceError('unavailable', 'The API server is down');
      if (effect !== 'lost-reply') return await serve();
      // Serving a read records its answer as seen, and the engine never sees this one.
      if (!isRead(name)) await serve();
      throw new ServiceError('unavailable', `${name} timed out`);
    } catch (error) {
      if (!(error instanceof ServiceError))
        throw new Error(`${name} broke: ${messageOf(error)}`, { cause: error });
      this.#observer.refused(invocation, name, detail, error);
      throw error;
    } finally {
      if (fault && haltsAfter) this.#strike(invocation, name, fault);
      if (this.#isHalted(invocation)) await this.#thaw(invocation);
    }
  }

  #strike(invocation: Invocation, name: CallName, fault: CallFault): void {
    this.#observer.struck(invocation, name, fault);
    if (fault.effect.startsWith('crash')) invocation.crashed = true;
    else if (fault.effect.startsWith('freeze'))
      invocation.frozenUntil = this.#clock.now() + (fault.span ?? DEFAULT_FREEZE);
    else return;
    this.#observer.halted(invocation);
  }

  #isHalted(invocation: Invocation): boolean {
    return invocation.crashed || invocation.frozenUntil > this.#clock.now();
  }

  async #thaw(invocation: Invocation): Promise<void> {
    while (this.#isHalted(invocation)) {
      await (invocation.crashed
        ? new Promise(() => {})
        : this.#clock.sleep(invocation.frozenUntil - this.#clock.now()));
    }
  }

  /** From 5 to 68 ms, by a linear congruential generator. */
  #latency(): Millis {
    this.#noise = (Math.imul(this.#noise, 1_664_525) + 1_013_904_223) >>> 0;
    return 5 + (this.#noise >>> 26);
  }
}
