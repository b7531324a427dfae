import type { Pod, VmId } from '../model/resources.js';
import { isSupportedAt, mainActionOf } from '../remediation/actions.js';
import { CAUSES, type Cause, type Remediation, type Verdict } from '../schemas/finding.js';
import type { ClusterState } from '../state/cluster-state.js';
import {
  holdersOf,
  isDown,
  isManyNodeFilesystem,
  isRecorded,
  mayExist,
  targetsOf,
  type Disk,
  type DiskOnHost,
  type Host,
} from '../state/host.js';
import { statementAt } from '../state/stated-off.js';
import { shownHoldOnPowerOff } from './auto-power-off.js';
import { blockedPodsOf } from './blocked-pods.js';
import { podsConcerned, RULES, type Match, type Rule, type RuleInput } from './causes.js';
import { isKubernetesEnough } from './evidence-gaps.js';
import { isForcedMove, mayForceMove } from './hung-vms.js';
import { lossesAt, type Loss } from './losses.js';
import { hasNowhereToGo } from './placement.js';
import {
  doubtAbout,
  doubtAboutFailOver,
  doubtAboutHolder,
  doubtAboutReattach,
  type Doubt,
} from './release-doubts.js';
import { isAttachStuck, isManaged, isStuck } from './stuck.js';

/** The cause and verdict of one stuck disk, before they are put into words. */
export interface Diagnosis extends RuleInput, Match {
  cause: Cause;
  verdict: Verdict;
  remediation: Remediation | undefined;
  /** The cause is that of another disk of the same pod. */
  inherited?: { from: Diagnosis; pod: Pod };
  /** The remediation is the next stronger step. */
  escalated?: boolean;
  /** The provider lacks the capability for the usual remediation, or the VM rules it out, so the verdict is `refuse`. */
  unsupported?: Remediation;
  /** Why a remediation that is usually safe needs a person. */
  doubt?: Doubt;
  /** No other node could take its pods, so the fail-over waits unless a person confirms it. */
  awaitsNode?: true;
}

/** A ghost attachment, and the refusals that must go on outranking its remediation. */
const ABOUT_DETACHED: readonly Cause[] = [
  'foreign-vm',
  'provider-managed',
  'shared-disk',
  'ghost-attachment',
];

/** The other rules take a disk that is on the move for one that is stuck, so they must wait out its grace period. */
function isAboutBlockedPod(cause: Cause, { blocked }: RuleInput): boolean {
  if (ABOUT_DETACHED.includes(cause)) return blocked.some(({ problem }) => problem === 'detached');
  if (cause === 'disk-missing' || cause === 'evidence-incomplete') return true;
  return RULES[cause].needsNoCloud === true && cause !== 'unmount-stuck';
}

function causesToTry(input: RuleInput): readonly Cause[] {
  const { disk, state } = input;
  const causes = isAttachStuck(disk, state)
    ? CAUSES
    : CAUSES.filter((cause) => isAboutBlockedPod(cause, input));
  if (!isKubernetesEnough(input)) return causes;
  // What was not read may show another holder, which the catch-all would pass over.
  const mayHideHolder = disk.seenByCloud || state.gaps.some(({ kind }) => kind === 'attachments');
  return causes
    .filter((cause) => RULES[cause].needsNoCloud)
    .map((cause) => (cause === 'attach-failing' && mayHideHolder ? 'evidence-incomplete' : cause));
}

/** Why the remediation cannot work on this VM, as a clause, if it cannot. */
export function whyRuledOut(remediation: Remediation, { host }: DiskOnHost): string | undefined {
  return remediation === 'power-off' || remediation === 'reapply'
    ? host.vm?.ruledOut?.[remediation]
    : undefined;
}

function isPossible(remediation: Remediation, at: readonly DiskOnHost[], state: ClusterState): boolean {
  return (
    isSupportedAt(mainActionOf(remediation), at, state.context) &&
    !at.some((one) => whyRuledOut(remediation, one))
  );
}

function doubtOf({ verdict, remediation }: Rule, { at }: Match, state: ClusterState): Doubt | undefined {
  if (remediation === 'fail-over')
    return doubtAboutFailOver(at, state) ?? doubtAboutHolder(remediation, at, state);
  if (remediation === 'delete-attachment') return doubtAboutReattach(at, state);
  return remediation === 'release' && verdict === 'fix'
    ? (doubtAbout(at, state) ?? doubtAboutHolder(remediation, at, state))
    : undefined;
}

function diagnoseDisk(disk: Disk, state: ClusterState): Diagnosis {
  const [holders, targets] = [holdersOf(disk), targetsOf(disk)];
  const candidates = [holders, targets, disk.hosts.filter(isRecorded)];
  const involved = candidates.find((hosts) => hosts.length > 0) ?? disk.hosts;
  const input = { disk, holders, targets, involved, blocked: blockedPodsOf(disk, state), state };
  for (const cause of causesToTry(input)) {
    const { verdict, remediation } = RULES[cause];
    const match = RULES[cause].match(input);
    if (!match) continue;
    if (remediation && statementAt(match.at)) {
      if (remediation === 'fail-over')
        return {
          ...input,
          ...match,
          cause,
          verdict: 'approve',
          remediation,
          doubt: doubtAboutFailOver(match.at, state),
        };
      const detail = 'a statement that its machine is off allows only a fail-over';
      return {
        ...input,
        ...match,
        detail,
        cause: 'evidence-incomplete',
        verdict: 'refuse',
        remediation: undefined,
      };
    }
    if (remediation && !isPossible(remediation, match.at, state))
      return {
        ...input,
        ...match,
        cause,
        verdict: 'refuse',
        remediation: undefined,
        unsupported: remediation,
      };
    if (cause === 'node-unreachable' && match.at.every((at) => !shownHoldOnPowerOff(at, state)))
      return { ...input, ...match, cause, verdict: 'fix', remediation };
    const doubt = doubtOf(RULES[cause], match, state);
    if (cause === 'vm-off' && !doubt && hasNowhereToGo(match.at, state))
      return { ...input, ...match, cause, verdict, remediation, awaitsNode: true };
    if (doubt?.kind === 'needs-cordon')
      return { ...input, ...match, cause, verdict: 'refuse', remediation: undefined, doubt };
    return { ...input, ...match, cause, verdict: doubt ? 'approve' : verdict, remediation, doubt };
  }
  throw new Error('The last two causes must match every stuck disk');
}

/** The disk is free, and asked for on a Node whose VM is not found. The fault is that Node's, and not the disk's. */
function waitsOnMissingVm({ cause, disk, holders, targets }: Diagnosis): boolean {
  // Such a filesystem lists only its unhealthy holders, and its targets are those of every workload.
  const isFree = holders.length === 0 && !isManyNodeFilesystem(disk);
  return cause === 'attach-failing' && isFree && targets.some(({ host }) => !mayExist(host));
}

/** A release ends no pod, and Kubernetes no longer uses its disk there. The pod can then start once the other unmounts. */
function isReleaseBesideUnmount(own: Diagnosis, { cause, at }: Diagnosis): boolean {
  // On Azure any write to the VM can finish a detach that has failed, and would take the mounted disk.
  const isMarked = at.some(({ held }) => held === 'detaching');
  return own.remediation === 'release' && cause === 'unmount-stuck' && !isMarked;
}

/** A pod moves with all its disks or none, so a refusal spreads to its other stuck disks. */
function spreadRefusals(diagnoses: Map<Disk, Diagnosis>, state: ClusterState): void {
  const refusals = [...diagnoses.values()]
    // A disk that is where it should be, and only does not mount, keeps no other from moving.
    .filter(({ verdict, disk }) => verdict === 'refuse' && isAttachStuck(disk, state))
    .filter((refusal) => !waitsOnMissingVm(refusal))
    .sort((a, b) => CAUSES.indexOf(a.cause) - CAUSES.indexOf(b.cause));
  // The list grows as it is walked, which carries a refusal across pods that share a disk.
  for (const refusal of refusals) {
    for (const pod of podsConcerned({ ...refusal, involved: refusal.at })) {
      for (const disk of state.disksOf(pod)) {
        const own = diagnoses.get(disk);
        // A refusal of its own says more than an inherited one, unless it is only the catch-all.
        const hasOwnRefusal = own?.verdict === 'refuse' && own.cause !== 'attach-failing';
        if (!own || own.cause === refusal.cause || hasOwnRefusal) continue;
        const inherited = { from: refusal.inherited?.from ?? refusal, pod };
        if (isReleaseBesideUnmount(own, inherited.from)) continue;
        const { cause, verdict } = refusal;
        const refused: Diagnosis = {
          ...own,
          cause,
          verdict,
          remediation: undefined,
          doubt: undefined,
          awaitsNode: undefined,
          inherited,
        };
        diagnoses.set(disk, refused);
        refusals.push(refused);
      }
    }
  }
}

/** `isComplete` picks the disks to judge, where the evidence covers only some. */
export function diagnose(state: ClusterState, isComplete: (disk: Disk) => boolean = () => true): Diagnosis[] {
  const diagnoses = new Map<Disk, Diagnosis>();
  for (const disk of state.disks.values()) {
    if (isComplete(disk) && isManaged(disk) && isStuck(disk, state))
      diagnoses.set(disk, diagnoseDisk(disk, state));
  }
  spreadRefusals(diagnoses, state);
  return [...diagnoses.values()];
}

function strongerRemediation(diagnosis: Diagnosis): Remediation | undefined {
  const { cause, remediation, verdict, at, state } = diagnosis;
  if (verdict === 'refuse' || statementAt(at)) return undefined;
  if (mayForceMove(diagnosis)) return 'force-detach';
  if (cause === 'vm-changing') return at.every(({ host }) => host.power !== 'off') ? 'power-off' : undefined;
  if (cause === 'vm-failed') {
    // A reapply would only run the failed detach again.
    const hasDetachFailed = at.every(({ held }) => held === 'detaching');
    return hasDetachFailed || !isPossible('reapply', at, state) ? 'force-detach' : 'reapply';
  }
  if (remediation === 'reapply') return remediation;
  if (remediation === 'power-off') return remediation;
  const stillHeld = at.every(({ held, host }) => held && host.power !== 'gone');
  return remediation !== undefined && stillHeld ? 'force-detach' : undefined;
}

/** The next stronger step for a wait or remediation that does not finish, if there is one. */
export function escalate(diagnosis: Diagnosis): Diagnosis | undefined {
  const remediation = strongerRemediation(diagnosis);
  if (!remediation || !isPossible(remediation, diagnosis.at, diagnosis.state)) return undefined;
  return { ...diagnosis, remediation, verdict: 'approve', escalated: true };
}

/** Whether the remediation deletes the pods on this host, now or once the VM is off. */
export function failsOver({ remediation, disk }: Diagnosis, { host }: DiskOnHost): boolean {
  return (
    remediation === 'fail-over' ||
    remediation === 'power-off' ||
    (remediation === 'force-detach' && disk.named && isDown(host))
  );
}

export function lossesOf(diagnosis: Diagnosis): Loss[] {
  const failedOver = diagnosis.at.filter((at) => failsOver(diagnosis, at) || isForcedMove(diagnosis));
  return lossesAt(failedOver, diagnosis.state);
}

export function vmsOf({ at }: Diagnosis): VmId[] {
  return [...new Set(at.flatMap(({ host }) => host.vmId ?? []))];
}

export function diskOnHost({ at }: Diagnosis, host: Host): DiskOnHost | undefined {
  return at.find((onHost) => onHost.host === host);
}
