import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import type { TestContext } from 'vitest';
import { KINDS, type Pod } from '../../lab/kubernetes/resources.js';
import { closeServer, listenOnLoopback } from '../../lab/tools/process.js';
import { taintsOn } from '../../lab/world/timeline.js';
import type { Scene, WorkloadOptions } from '../../lab/world/scene.js';
import { startWorld, type CloudId, type World } from '../../lab/world/world.js';
import { startCli } from './run-cli.js';
import { temporaryFolder } from './temporary-folder.js';

const FUNCTION_KEY = 'dummy-function-key';
/** Longer than the shipped waits for a Lease and for a cloud's staleness, which the command cannot be told to cut. */
const SILENT_FOR = 120_000;
/**
 * A command or a world takes a good part of a second of CPU to start. A dozen at once would starve the API servers
 * in this process, and a command's request would pass its deadline.
 */
const startUps = pLimit(2);

/** For a test that looks at taints. A fail-over in a shared cluster taints the other tests' stopped nodes too. */
export async function ownWorld(cloud: CloudId, { onTestFinished }: TestContext) {
  const settings = { UNSTICK_MODE: 'manual' };
  const world = await startUps(startWorld, {
    cloud,
    name: cloud,
    size: 'embedded',
    settings,
    resyncs: false,
  });
  onTestFinished(() => world.stop());
  return world;
}

/** Someone with an empty home folder, the world's kubeconfig and a dummy cloud login. */
export async function labUser(world: World, { onTestFinished }: TestContext) {
  const home = await temporaryFolder(onTestFinished);
  const login = { KUBECONFIG: world.kubeconfig, ...world.cloud.cliEnvironment() };
  const start = (line: string, env: Record<string, string> = {}) =>
    startUps(async () => {
      const running = startCli(line.split(' '), { home, env: { ...login, ...env } });
      onTestFinished(() => void running.child.kill('SIGKILL'));
      const { stdout, stderr } = running.child;
      await Promise.race([once(stdout, 'data'), once(stderr, 'data'), running.ended]);
      return running;
    });
  return {
    home,
    start,
    unstick: async (...given: Parameters<typeof start>) => (await start(...given)).ended,
  };
}

/** Pod NAME/db-0 has a disk on the first of two nodes, whose VM is off or cut off. No event is sent. */
export async function strandPod(
  world: World,
  name: string,
  {
    kind,
    by = 'power',
    justNow = false,
  }: { kind?: WorkloadOptions['kind']; by?: 'power' | 'partition'; justNow?: boolean } = {},
) {
  const scene = await world.scene(`${world.name}-${name}`);
  const [dead, spare] = await scene.addPair();
  const volume = await scene.addVolume('data');
  const pod = await scene.run('db', { on: dead, volumes: [volume], kind });
  // However long a loaded machine takes, Kubernetes must not evict the pod and so free the disk itself.
  const tolerations = [{ key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute' }];
  await world.cluster.client.patch(KINDS.pod, pod.metadata, { spec: { tolerations } });
  if (by === 'power') await scene.setPower(dead, 'off', 'lost');
  else world.cluster.kubelets.partition(dead.node);
  if (!justNow) await world.cluster.kubelets.backdateLease(dead.node, SILENT_FOR);
  return {
    scene,
    dead,
    spare,
    volume,
    target: `pod/${scene.name}/${pod.metadata.name}`,
    isTainted: () => taintsOn(scene.node(dead)!).length > 0,
  };
}

/** The command's waits are not settings, so the pod's own record is put back an hour. */
export async function waitedLong(scene: Scene, pod: Pod) {
  const lastTransitionTime = new Date(Date.now() - 3_600_000).toISOString();
  const conditions = [{ type: 'PodScheduled', status: 'True', lastTransitionTime }];
  await scene.world.cluster.client.patchStatus(KINDS.pod, pod, { conditions });
}

/** Serves the deployment's HTTP function. Like the platform, it turns away a call with no credential. */
export async function serveDeployment(world: World, { onTestFinished }: TestContext) {
  const server = createServer((request, response) => {
    const { method = '', url = '', headers } = request;
    const allowed =
      world.cloud.id === 'azure'
        ? headers['x-functions-key'] === FUNCTION_KEY
        : /^AWS4-HMAC-SHA256 Credential=.*\/lambda\/aws4_request/.test(headers.authorization ?? '');
    if (!allowed) return void response.writeHead(403).end();
    text(request)
      .then((body) => world.deployment.http(method, url, body ? JSON.parse(body) : undefined))
      .then(({ status, body }) => response.writeHead(status).end(body))
      .catch(() => response.destroy());
  });
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`;
  onTestFinished(() => closeServer(server));
  return { UNSTICK_URL: url, UNSTICK_FUNCTION_KEY: FUNCTION_KEY, KUBECONFIG: 'absent' };
}

/** A loopback address at which every connection is dropped. */
export async function deadAddress({ onTestFinished }: TestContext) {
  const server = createServer().on('connection', (socket) => socket.destroy());
  onTestFinished(() => closeServer(server));
  return `127.0.0.1:${await listenOnLoopback(server)}`;
}

/** Findings as text, without what changes between two reads of the same cluster, or the context that a snapshot adds. */
export function timeless(findings: unknown) {
  return JSON.stringify(findings, null, 1)
    .replace(/\d+ (h|min|s)\b ?|"leaseRenewedAt.*/g, '')
    .replace(/ --context lab\b|,\s+"--context",\s+"lab"/g, '');
}
