import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { App, Stack } from "aws-cdk-lib";
import { Driftless, type DriftlessProps } from "../src";
import { binaryPath, FUNCTIONS, PACKAGE_ROOT } from "../src/binaries";

export const CLI =
  process.env.DRIFTLESS_CLI ?? assert.fail("Set DRIFTLESS_CLI, or run `make cdk`.");
export const EXAMPLE = join(PACKAGE_ROOT, "example");
export const POLICY = join(EXAMPLE, "policy.yaml");
export const X86_64 = 62;
export const ARM64 = 183;

// The CDK's own template check is slow, so only the example's synthesis runs it.
process.env.CDK_VALIDATION = "false";

const root = mkdtempSync(join(tmpdir(), "driftless-cdk-test-"));
after(() => rmSync(root, { recursive: true }));

export function scratch(): string {
  return mkdtempSync(join(root, "d"));
}

/** For each function an ELF header and a name, which only their owner may read. */
export function binaries(machine = X86_64): string {
  const directory = scratch();
  const header = Buffer.alloc(20);
  header.write("\x7fELF\x02\x01", "latin1");
  header.writeUInt16LE(machine, 18);
  for (const name of FUNCTIONS) {
    const content = Buffer.concat([header, Buffer.from(name)]);
    writeFileSync(binaryPath(directory, name), content, { mode: 0o600 });
  }
  return directory;
}

type Props = Partial<DriftlessProps>;

/** Props that need the stack come as a function of it. */
export function create(props: Props | ((stack: Stack) => Props) = {}) {
  const app = new App({ outdir: scratch() });
  const stack = new Stack(app, "driftless");
  const given = typeof props === "function" ? props(stack) : props;
  const all = { policy: POLICY, binaries: binaries(), ...given };
  const driftless = new Driftless(stack, "Driftless", all);
  return { app, stack, driftless, synth: () => app.synth().getStackByName("driftless").template };
}

export function withEnvironment(changes: Record<string, string>, action: () => void): void {
  const before = { ...process.env };
  Object.assign(process.env, changes);
  try {
    action();
  } finally {
    for (const name of Object.keys(changes)) delete process.env[name];
    Object.assign(process.env, before);
  }
}
