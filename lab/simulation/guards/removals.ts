import type { Rule } from '../oracle/ledger.js';

export interface Patch {
  file: string;
  find: RegExp;
  replace: string;
}

export interface Removal {
  guard: string;
  patches: Patch[];
  /** The rules of which the simulation must see one broken, or the test that must fail. */
  caughtBy: { rules: Rule[] } | { file: string; test: string };
}

/** Makes a function give `result` at once. */
function shortCircuit(file: string, name: string, result: string): Patch {
  return {
    file,
    find: new RegExp(String.raw`function ${name}\([^)]*\)[^{]*\{`),
    replace: `$& return ${result};`,
  };
}

const LIVE_GUESTS = 'test/engine/reconcile/live-guests.test.ts';
const AUTO_POWER_OFF = 'test/engine/reconcile/auto-power-off.test.ts';

export const REMOVALS: Removal[] = [
  {
    guard: 'power check',
    patches: [shortCircuit('shared/core/state/host.ts', 'isDown', 'true')],
    caughtBy: { rules: ['1 live guest'] },
  },
  {
    guard: 'Lease check',
    patches: [shortCircuit('shared/core/remediation/guards.ts', 'leaseCheckLeft', '0')],
    // In most random histories the staleness wait would cover for it.
    caughtBy: { file: LIVE_GUESTS, test: 'while the kubelet renews' },
  },
  {
    guard: 'read freshness',
    patches: [shortCircuit('shared/core/remediation/guards.ts', 'freshUntil', 'Infinity')],
    caughtBy: { rules: ['2 freshness'] },
  },
  {
    // The simulation has no HTTP, so it cannot see what the Kubernetes adapter puts in a request.
    guard: 'UID precondition',
    patches: [
      {
        file: 'shared/kubernetes/writes.ts',
        find: /preconditions = \{ uid, resourceVersion \}/,
        replace: 'preconditions = { resourceVersion }',
      },
    ],
    caughtBy: { file: 'test/kubernetes/cluster.test.ts', test: 'deletes that very pod' },
  },
  {
    guard: 'confirmation delay',
    patches: [shortCircuit('shared/core/remediation/guards.ts', 'confirmationDelayLeft', '0')],
    caughtBy: { rules: ['1 confirmation delay'] },
  },
  {
    guard: 'claim check',
    patches: [shortCircuit('shared/core/state/host.ts', 'mayBeMounted', 'false')],
    caughtBy: { rules: ['1 live guest', '1 confirmation delay', '3 live attachment'] },
  },
  {
    guard: 'lease',
    patches: [
      {
        file: 'shared/engine/queue/scheduling.ts',
        find: /record\.lock && record\.lock\.until > now/,
        replace: 'false',
      },
      {
        file: 'shared/engine/store/locked-record.ts',
        find: /vmRecords\.put\(([^;]+), this\.#revision\)/,
        replace: 'vmRecords.put($1, (await vmRecords.get(recordKey(this.record.key)))?.revision)',
      },
    ],
    caughtBy: { rules: ['6 lock'] },
  },
  {
    guard: 'pause switch',
    patches: [
      shortCircuit(
        'shared/engine/limits/controls.ts',
        'reasonForPause',
        'void (await records.pause.get(ONLY))',
      ),
    ],
    caughtBy: { rules: ['5 pause'] },
  },
  {
    guard: 'intent',
    patches: [{ file: 'shared/engine/reconcile/execute.ts', find: /await lock\.save\(\);/, replace: '' }],
    caughtBy: { rules: ['5 intent'] },
  },
  {
    guard: 'breaker',
    patches: [shortCircuit('shared/engine/limits/breaker.ts', 'passBreaker', "{ kind: 'admitted' }")],
    caughtBy: { rules: ['breaker'] },
  },
  {
    guard: 'attempts',
    patches: [shortCircuit('shared/engine/limits/attempts.ts', 'takeAttempts', 'new Set()')],
    caughtBy: { rules: ['attempts'] },
  },
  {
    // A reconcile reads the switch once before it plans. This is the read before each write.
    guard: 'pause at write',
    patches: [{ file: 'shared/engine/executor.ts', find: /reasonForPause\(records\)/, replace: 'undefined' }],
    caughtBy: { rules: ['5 pause'] },
  },
  {
    guard: 'taint first',
    patches: [shortCircuit('shared/core/remediation/guards.ts', 'taintDelayLeft', '0')],
    caughtBy: { rules: ['1 taint first'] },
  },
  // These moments are too rare for a short search, so scripted histories catch them.
  {
    guard: "API server's clock",
    patches: [
      {
        file: 'shared/core/state/lease.ts',
        find: /storedAt - renewedAt > TIMESTAMP_SLACK/,
        replace: 'false',
      },
    ],
    caughtBy: { file: LIVE_GUESTS, test: 'slow clock makes look old' },
  },
  {
    guard: 'staleness wait',
    patches: [shortCircuit('shared/core/remediation/guards.ts', 'stalenessLeft', '0')],
    caughtBy: { file: LIVE_GUESTS, test: 'is waited out when' },
  },
  {
    guard: 'attach by hand',
    patches: [shortCircuit('shared/engine/resync/attachment-index.ts', 'attachedAt', 'undefined')],
    caughtBy: { file: LIVE_GUESTS, test: 'stays there although a pod waits' },
  },
  {
    guard: 'taint until off',
    patches: [
      {
        file: 'shared/engine/reconcile/taint-removal.ts',
        find: /return isDetaching \|\|/,
        replace: 'return',
      },
    ],
    caughtBy: { file: LIVE_GUESTS, test: 'until the disk is off' },
  },
  {
    guard: 'tolerating pod',
    patches: [
      {
        file: 'shared/core/diagnosis/release-doubts.ts',
        find: /tolerates\(toleration, taint\)/,
        replace: 'false',
      },
    ],
    caughtBy: { file: LIVE_GUESTS, test: 'needs approval if the pod tolerates' },
  },
  {
    guard: 'taint swap',
    patches: [shortCircuit('shared/core/state/taint.ts', 'maySwapTaint', 'false')],
    caughtBy: { file: LIVE_GUESTS, test: 'gives way to the plain one' },
  },
  {
    guard: 'taint order',
    patches: [
      {
        file: 'shared/core/remediation/fail-over.ts',
        find: /\? undefined : 'last'/,
        replace: '? undefined : undefined',
      },
    ],
    caughtBy: { file: LIVE_GUESTS, test: 'is not left on a node with a pod' },
  },
  {
    guard: 'successor VM',
    patches: [shortCircuit('shared/engine/observe/locate.ts', 'readSuccessors', 'undefined')],
    caughtBy: { file: LIVE_GUESTS, test: 'with the old VM deleted' },
  },
  {
    guard: 'inherited pods',
    patches: [
      {
        file: 'shared/core/diagnosis/evidence-gaps.ts',
        find: /host\.power === 'gone' && !host\.node/,
        replace: 'false',
      },
    ],
    caughtBy: { file: LIVE_GUESTS, test: 'its own registration' },
  },
  {
    guard: "cloud's off time",
    patches: [
      {
        file: 'shared/core/remediation/guards.ts',
        find: /vm\?\.offSince \?\? offAt/,
        replace: 'Math.max(vm?.offSince ?? 0, offAt)',
      },
    ],
    caughtBy: { file: LIVE_GUESTS, test: 'dated long after the stop' },
  },
  {
    guard: 'readiness clock',
    patches: [
      { file: 'shared/core/remediation/guards.ts', find: /\(renewedAt - lease\.renewedAt\)/, replace: '0' },
    ],
    caughtBy: { file: LIVE_GUESTS, test: 'is waited out when' },
  },
  {
    guard: 'shared Node',
    patches: [shortCircuit('shared/core/remediation/guards.ts', 'mayBeOnAnotherVm', 'false')],
    caughtBy: { file: LIVE_GUESTS, test: 'when the old VM stops' },
  },
  {
    guard: 'write at a reset',
    patches: [
      { file: 'shared/engine/limits/controls.ts', find: /filter\(isInFlight\)/, replace: 'slice(0, 0)' },
    ],
    caughtBy: { file: 'test/engine/limits/controls.test.ts', test: 'on its way at a reset' },
  },
  // No random history stops an engine, withdraws a plan or lacks the opt-in, so scripted ones catch these.
  {
    guard: 'shutdown',
    patches: [{ file: 'shared/engine/executor.ts', find: /if \(this\.#isClosed\)/, replace: 'if (false)' }],
    caughtBy: { file: 'test/engine/engine.test.ts', test: 'wherever in a fail-over' },
  },
  {
    guard: 'VM opt-in',
    patches: [shortCircuit('shared/core/remediation/authorise.ts', 'hasOptIn', 'true')],
    caughtBy: { file: 'test/engine/limits/controls.test.ts', test: 'without the opt-in' },
  },
  {
    guard: 'auto power-off',
    patches: [
      {
        file: 'shared/core/remediation/authorise.ts',
        find: / && mayPowerOffUnasked\(diagnosis, policy\)/,
        replace: '',
      },
    ],
    caughtBy: { file: 'test/engine/reconcile/power-off.test.ts', test: 'a diskless pod has opted out' },
  },
  {
    guard: 'withdrawal',
    patches: [
      {
        file: 'shared/engine/reconcile/execute.ts',
        find: /await dropWithdrawn\(context\)/,
        replace: '[]',
      },
    ],
    caughtBy: { file: 'test/engine/operations/stored-plans.test.ts', test: 'starts no later write' },
  },
  {
    guard: 'seen restart',
    patches: [shortCircuit('shared/core/remediation/guards.ts', 'restartLeft', '0')],
    caughtBy: { file: 'test/simulation/regressions.test.ts', test: 'a start that it has seen' },
  },
  {
    guard: 'disk on a successor',
    patches: [shortCircuit('shared/core/state/vm-status.ts', 'isOnNoSuccessor', 'true')],
    caughtBy: { file: LIVE_GUESTS, test: 'only its Lease has ever shown it' },
  },
  {
    guard: 'unread holder',
    patches: [shortCircuit('shared/core/diagnosis/evidence-gaps.ts', 'mayHideReplacement', 'false')],
    caughtBy: { file: 'test/engine/reconcile/failed-reads.test.ts', test: 'with the old VM off' },
  },
  {
    guard: 'moved by hand',
    patches: [shortCircuit('shared/core/diagnosis/release-doubts.ts', 'doubtAboutFailOver', 'undefined')],
    caughtBy: { file: 'test/engine/reconcile/moved-disks.test.ts', test: 'until that is approved' },
  },
  {
    guard: 'failed detach',
    patches: [shortCircuit('shared/core/diagnosis/release-doubts.ts', 'mountedDisksToBeDetached', '[]')],
    caughtBy: { file: 'test/core/diagnosis/release-doubts.test.ts', test: 'beside a mounted disk' },
  },
  {
    guard: 'ghost attachment',
    patches: [shortCircuit('shared/core/diagnosis/release-doubts.ts', 'doubtAboutReattach', 'undefined')],
    caughtBy: { file: 'test/core/diagnosis/release-doubts.test.ts', test: 'names the danger' },
  },
  {
    guard: 'recent attach',
    patches: [shortCircuit('shared/core/remediation/guards.ts', 'recentAttachLeft', '0')],
    caughtBy: { file: 'test/engine/reconcile/approvals.test.ts', test: 'has just been attached' },
  },
  {
    guard: 'overtaken approval',
    patches: [shortCircuit('shared/core/remediation/authorise.ts', 'isOvertaken', 'false')],
    caughtBy: { file: 'test/engine/reconcile/approvals.test.ts', test: 'ends with its outage' },
  },
  {
    guard: 'repair',
    patches: [shortCircuit('shared/core/diagnosis/auto-power-off.ts', 'repairShownBy', 'undefined')],
    caughtBy: { file: AUTO_POWER_OFF, test: 'shows only as an operation' },
  },
  {
    guard: 'power-offs of a disk',
    patches: [shortCircuit('shared/engine/limits/attempts.ts', 'windowOf', '600_000')],
    caughtBy: { file: AUTO_POWER_OFF, test: 'a third time in a day' },
  },
  {
    guard: 'power-off rules',
    patches: [shortCircuit('shared/core/diagnosis/auto-power-off.ts', 'whyNotThisNode', 'undefined')],
    caughtBy: { file: AUTO_POWER_OFF, test: 'control-plane node' },
  },
  {
    guard: 'power-off wait',
    patches: [shortCircuit('shared/core/diagnosis/auto-power-off.ts', 'powerOffDueAt', '0')],
    caughtBy: { rules: ['4 power-off'] },
  },
  {
    guard: 'many silent',
    patches: [shortCircuit('shared/core/state/silence.ts', 'mostOtherSilentNodes', 'Infinity')],
    caughtBy: { file: AUTO_POWER_OFF, test: 'hold the power-off back' },
  },
  {
    guard: 'vacant name',
    patches: [{ file: 'shared/engine/observe/locate.ts', find: / && !isTaken\)/, replace: ')' }],
    caughtBy: { file: 'test/engine/reconcile/placeholders.test.ts', test: 'a stopped VM has its name' },
  },
  {
    guard: 'snapshot first',
    patches: [shortCircuit('shared/core/remediation/snapshots.ts', 'withSnapshots', 'plan')],
    caughtBy: { file: 'test/engine/reconcile/snapshots.test.ts', test: 'comes first' },
  },
  {
    guard: 'later read',
    patches: [{ file: 'shared/engine/executor.ts', find: / \|\| isOutdated\?\.\(\)/, replace: '' }],
    caughtBy: { file: 'test/engine/reconcile/stated-off.test.ts', test: 'a list of its group shows' },
  },
  {
    guard: "another disk's limit",
    patches: [shortCircuit('shared/engine/reconcile/execute.ts', 'heldWith', '[]')],
    caughtBy: { file: AUTO_POWER_OFF, test: 'which keeps its own two' },
  },
  {
    guard: 'unread detach',
    patches: [shortCircuit('shared/engine/reconcile/taint-removal.ts', 'mayBeDetachingUnseen', 'false')],
    caughtBy: { file: LIVE_GUESTS, test: '1000 reads of the cloud fail' },
  },
  {
    guard: 'nowhere to go',
    patches: [shortCircuit('shared/core/diagnosis/placement.ts', 'hasNowhereToGo', 'false')],
    caughtBy: { file: 'test/engine/reconcile/other-nodes.test.ts', test: 'needs no reset in the morning' },
  },
];
