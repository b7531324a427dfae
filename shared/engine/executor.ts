import { asServiceError, ignoreServiceError, isServiceError, ServiceError } from '../core/model/errors.js';
import type { CommandText } from '../core/model/provider-naming.js';
import type { Millis, Node, Taint } from '../core/model/resources.js';
import { ACTIONS, type Write } from '../core/remediation/actions.js';
import { DETACHING_TAINT, isOurTaint, ourTaintOn, outOfServiceTaintAt } from '../core/state/taint.js';
import type { EngineContext } from './context.js';
import { reasonForPause } from './limits/controls.js';
import type { Ports, Receipt, WriteOptions } from './ports.js';

export interface WriteResult extends Receipt {
  write: Write;
  /** Set if it failed, or may have. */
  error?: ServiceError;
}

/** Whether the write took effect, or may have. */
export function mayHaveLanded({ error }: WriteResult): boolean {
  return error === undefined || isServiceError(error, 'unavailable');
}

function othersOn({ taints }: Node): Taint[] {
  return taints.filter((taint) => !isOurTaint(taint));
}

export interface Batch {
  paused?: Promise<CommandText | undefined>;
}

/** An exempt write needs only the cluster and the clock. */
type Access = Pick<Ports, 'cluster' | 'clock'> & Partial<Pick<EngineContext, 'provider' | 'records'>>;

/** The only way to a write in the cluster or the provider. */
export class Executor {
  readonly #access: Access;
  readonly #inFlight = new Set<Promise<unknown>>();
  readonly #taintedNodes = new Set<string>();
  #isClosed = false;
  #onClose = (): void => {};
  /** Resolves as soon as `close` is called. */
  readonly closed = new Promise<void>((resolve) => (this.#onClose = resolve));

  constructor(access: Access) {
    this.#access = access;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /**
   * Gives the reason instead if writes are paused. It throws if the pause switch cannot be read.
   * `isOutdated` says whether a later read has contradicted the check.
   *
   * Writes that go out together pass the same `batch`, and share one read of the switch. With a read each,
   * one write could still be on its way when the read of another has shown a pause.
   */
  async send(
    write: Write,
    sendBy: Millis,
    isOutdated?: () => boolean,
    batch: Batch = {},
  ): Promise<WriteResult | { paused: CommandText }> {
    const { records, clock } = this.#access;
    if (!ACTIONS[write.action].exempt) {
      if (!records) throw new Error(`${write.action} needs the pause switch`);
      const paused = await (batch.paused ??= reasonForPause(records));
      if (paused) return { paused };
      if (this.#isClosed)
        return { write, error: new ServiceError('too-late', 'Not sent, because unstick is stopping') };
    }
    if (clock.now() > sendBy || isOutdated?.())
      return { write, error: new ServiceError('too-late', 'The check had gone stale, so it was not sent') };
    const sending = this.#dispatch(write, { sendBy });
    if (!sending)
      return { write, error: new ServiceError('rejected', `The provider cannot ${write.action}`) };
    this.#inFlight.add(sending);
    try {
      return { write, ...(await sending) };
    } catch (thrown) {
      const error = asServiceError(thrown);
      return { write, error, requestId: error.requestId };
    } finally {
      this.#inFlight.delete(sending);
    }
  }

  /**
   * Refuses every later write that is not exempt, and waits for those in flight, so that no taint can land
   * just after the caller has removed it. Gives the nodes that our taint was sent to, whatever the answer.
   */
  async close(): Promise<string[]> {
    this.#isClosed = true;
    this.#onClose();
    await Promise.allSettled(this.#inFlight);
    return [...this.#taintedNodes];
  }

  /** The controllers act on its creation, so it need not stay. One that does is left to the garbage collector and the resync. */
  async #replaceNodeBriefly(name: string, options: WriteOptions): Promise<Receipt> {
    const { cluster } = this.#access;
    const { uid, requestId } = await cluster.createPlaceholder(name, options);
    await cluster.deletePlaceholder({ name, uid }, { sendBy: Infinity }).catch(ignoreServiceError);
    return { requestId };
  }

  #dispatch(write: Write, options: WriteOptions): Promise<Receipt> | undefined {
    const { cluster, provider, clock } = this.#access;
    switch (write.action) {
      case 'taint-node': {
        const { node, lease, plain } = write;
        const taint = plain
          ? { ...DETACHING_TAINT, addedAt: clock.now() }
          : outOfServiceTaintAt(clock.now(), lease);
        this.#taintedNodes.add(node.name);
        return cluster.setTaints(node, [...othersOn(node), taint], options);
      }
      case 'untaint-node': {
        const { node, plain } = write;
        if (node.placeholder) return cluster.deletePlaceholder(node, options);
        const kept = plain ? [{ ...DETACHING_TAINT, addedAt: ourTaintOn(node)?.addedAt }] : [];
        return cluster.setTaints(node, [...othersOn(node), ...kept], options);
      }
      case 'delete-pod':
        return cluster.deletePod(write.pod, { ...options, mark: write.mark });
      case 'delete-attachment':
        return cluster.deleteAttachment(write.attachment, options);
      case 'retry-attach':
        return cluster.touchAttachment(write.attachment, options);
      case 'placeholder-node':
        return this.#replaceNodeBriefly(write.name, options);
      case 'snapshot':
        return provider?.snapshot?.(write.disk, write.name, options);
      case 'detach':
        return provider?.detach?.(write.vm, write.disks, { ...options, force: false });
      case 'force-detach':
        return provider?.detach?.(write.vm, write.disks, { ...options, force: true });
      case 'power-off':
        return provider?.powerOff?.(write.vm, options);
      case 'reapply':
        return provider?.reapply?.(write.vm, options);
    }
  }
}
