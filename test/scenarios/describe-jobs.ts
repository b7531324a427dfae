// What unstick predicts of a Job, against what Kubernetes' own Job controller then does.
import { beforeAll, describe, it } from 'vitest';
import { KINDS, pathOf } from '../../lab/kubernetes/resources.js';
import { runningDatabase } from '../../lab/scenarios/arrange.js';
import { leavesAlone } from '../../lab/scenarios/expect.js';
import { approve, incidentWith, recovered } from '../../lab/scenarios/operator.js';
import type { WorkloadOptions } from '../../lab/world/scene.js';
import { TAINTS } from '../../lab/world/timeline.js';
import type { World } from '../../lab/world/world.js';

type Job = NonNullable<WorkloadOptions['job']>;

const onDisruption = (action: string) => ({
  podFailurePolicy: { rules: [{ action, onPodConditions: [{ type: 'DisruptionTarget' }] }] },
});
const IGNORES_DISRUPTION = { backoffLimit: 0, ...onDisruption('Ignore') };
const INDEXED = { completionMode: 'Indexed', completions: 2, parallelism: 1 };

export function describeJobs(world: () => World): void {
  async function killNode(name: string, job: Job) {
    const scene = await world().scene(`job-${name}`);
    const { a, b, pod } = await runningDatabase(scene, { workload: { kind: 'Job', job } });
    await scene.setPower(a, 'off');
    const path = pathOf(KINDS.job, { name: 'db', namespace: scene.name });
    const status = async (): Promise<any> => (await world().cluster.client.send('GET', path)).status;
    return { scene, a, b, pod, status };
  }

  function itRunsAgain(cases: [name: string, job: Job, failures: number][], { isMarked = true } = {}) {
    it.concurrent.for(cases)('runs again unasked: %s', async ([name, job, failures], { expect }) => {
      const { scene, a, b, pod, status } = await killNode(name, job);
      await scene.readyOn('db', b);
      const { timeline } = await recovered(scene, 'vm-off');
      expect(scene.pods('db').map(({ metadata }) => metadata.uid)).not.toContain(pod.metadata.uid);
      // Such a Job waits for the phase Failed, which Kubernetes sets only on a node that is out-of-service and NotReady.
      const needsKubernetes = !isMarked && job.podFailurePolicy !== undefined;
      // A pod is deleted again for as long as the Job's finalizer keeps it, which with retries per index is the Job's
      // backoff. Any deletion can lose a race with the Job controller, which changes a Failed pod at once.
      const outcomes = timeline
        .filter(({ kind, action }) => action === 'delete-pod' && kind !== 'intent')
        .map(({ kind, text }) => `${kind}: ${text}`);
      expect(outcomes).toContainEqual(expect.stringMatching(/^write:|The pod is marked Failed/));
      for (const outcome of outcomes) expect(outcome).toMatch(/^write:|answered 40[49] |gone stale/);
      const [notReady, deleted] = [
        await scene.happened('node-not-ready', a),
        await scene.happened('pod-deleted', a),
      ];
      const lifted = scene.moments('untainted', a).findLast(({ taint }) => taint === TAINTS.outOfService)!;
      expect(deleted.at > notReady.at).toBe(needsKubernetes);
      if (needsKubernetes) expect(lifted.at).toBeGreaterThan(notReady.at);
      const { failed = 0, conditions = [] } = await status();
      expect([failed, conditions]).toEqual([failures, []]);
    });
  }

  function itNeedsApproval(cases: [name: string, job: Job, loss: RegExp, ending: RegExp][]) {
    it.for(cases)('needs approval, and then fails: %s', async ([name, job, loss, ending], { expect }) => {
      const { scene, pod } = await killNode(name, job);
      const { finding } = await incidentWith(scene, 'pod-not-replaceable');
      await leavesAlone(scene);
      const plan = await approve(scene, finding.disk, 'delete-pod');
      expect(plan.findings.flatMap(({ losses }) => losses)).toMatchObject([
        { uid: pod.metadata.uid, reason: expect.stringMatching(loss) },
      ]);
      const { incident } = await incidentWith(scene, 'pod-not-replaceable', ({ closedAt }) =>
        Boolean(closedAt),
      );
      expect(incident).toMatchObject({ outcome: 'cleared', exactOutcome: 'failed' });
      expect(incident.timeline.at(-1)?.text).toMatch(ending);
      expect(incident.timeline.map(({ kind }) => kind)).not.toContain('recovered');
    });
  }

  describe.concurrent('on the real control plane, a Job', { timeout: 400_000 }, () => {
    itRunsAgain([
      ['ignores', IGNORES_DISRUPTION, 0],
      ['counts', { backoffLimit: 1, ...onDisruption('Count') }, 1],
      ['index-retries', { ...INDEXED, backoffLimitPerIndex: 1 }, 1],
    ]);
    itNeedsApproval([
      ['no-retries', { backoffLimit: 0, restartPolicy: 'OnFailure' }, /backoffLimit of 0/, /backoff limit/],
      ['fail-job', onDisruption('FailJob'), /FailJob rule/, /DisruptionTarget matching FailJob/],
      [
        'last-of-index',
        { ...INDEXED, backoffLimitPerIndex: 0 },
        /backoffLimitPerIndex of 0/,
        /^Index 0 of Job/,
      ],
    ]);
  });

  // Not a concurrent suite, which would run beside the one above and take its right away.
  describe('without the right to mark its pod, a Job', { timeout: 400_000 }, () => {
    beforeAll(() => world().cluster.client.delete(KINDS.clusterRoleBinding, { name: 'unstick-jobs' }));
    itRunsAgain(
      [
        ['unmarked-retries', { backoffLimit: 1 }, 1],
        ['unmarked-policy', { backoffLimit: 1, ...onDisruption('Count') }, 1],
      ],
      { isMarked: false },
    );
    it.concurrent('that only the mark would save needs approval', async ({ expect }) => {
      const { scene } = await killNode('unmarked', IGNORES_DISRUPTION);
      const { finding } = await incidentWith(scene, 'pod-not-replaceable');
      expect(finding.losses[0]?.reason).toMatch(/backoffLimit of 0, since .* pods\/status/);
      await leavesAlone(scene);
    });
  });
}
